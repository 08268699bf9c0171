import { computed, effect, type Signal, signal, untracked } from '@angular/core';
import { dequal } from 'dequal';
import { Observable } from 'rxjs';
import type { Conversations, Entry, Recipient } from '../client/api.js';

const NONE: readonly Entry[] = [];
type Options = Parameters<Conversations['timeline']>[1];

/** It never shows one conversation's entries for another. A change of the options alone keeps them until the new ones are there. */
export function timelineSignal(
  of: () => Recipient | undefined,
  options: () => Options,
  query: (of: Recipient, options: Options) => Observable<readonly Entry[]>,
): Signal<readonly Entry[]> {
  const recipient = computed(of, { equal: dequal });
  const page = computed(options, { equal: dequal });
  const loaded = signal<{ of?: Recipient; entries: readonly Entry[] }>({ entries: NONE });

  effect((onCleanup) => {
    const [of, options] = [recipient(), page()];
    if (of === undefined) return loaded.set({ entries: NONE });

    const subscription = untracked(() => query(of, options).subscribe((entries) => loaded.set({ of, entries })));
    onCleanup(() => subscription.unsubscribe());
  });
  return computed(() => (loaded().of === recipient() ? loaded().entries : NONE));
}
