import { dequal } from 'dequal';
import { defer, distinctUntilChanged, map } from 'rxjs';
import type { Recipient } from '../../client/api.js';
import { readBlockTarget } from '../../client/features/blocks/input.js';
import { accountName } from '../../wire/account-name.js';
import type { Script } from './script.js';
import type { ScriptedMembers } from './with-defaults.js';

export function scriptedPeople({ account, blocked$, presence$ }: Script): ScriptedMembers {
  const changing = (isBlocked: boolean) => (given: Recipient) => {
    const target = readBlockTarget(account, given);
    const others = blocked$.value.filter((other) => !dequal(other, target));
    const wasBlocked = others.length < blocked$.value.length;
    if (wasBlocked !== isBlocked) blocked$.next(isBlocked ? [...others, target] : others);
  };

  return {
    blocked$,
    block: changing(true),
    unblock: changing(false),
    presence: (of) =>
      defer(() => {
        const name = accountName(of);
        return presence$.pipe(
          map((states) => states.get(name) ?? { state: 'unknown' as const }),
          distinctUntilChanged(dequal),
        );
      }),
  };
}
