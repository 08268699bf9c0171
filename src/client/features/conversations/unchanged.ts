// Pages use these too, since what crosses a bridge loses its identity.

import { dequal } from 'dequal';
import { distinctUntilChanged, type MonoTypeOperatorFunction, pipe, scan } from 'rxjs';
import type { Conversation, Entry } from '../../api.js';

const earlierIfEqual = <T>(earlier: T, next: T): T => (dequal(earlier, next) ? earlier : next);

/** Emits a list only when it differs from the one before. */
function keepUnchanged<T>(
  keyOf: (item: T) => string,
  merge: (earlier: T, next: T) => T,
): MonoTypeOperatorFunction<readonly T[]> {
  function merged(before: readonly T[], items: readonly T[]): readonly T[] {
    const known = new Map(before.map((item) => [keyOf(item), item]));
    return items.map((item) => {
      const earlier = known.get(keyOf(item)) ?? item;
      return earlier === item ? item : merge(earlier, item);
    });
  }
  return pipe(
    scan(merged, []),
    distinctUntilChanged((a, b) => a.length === b.length && a.every((item, index) => item === b[index])),
  );
}

export const keepUnchangedEntries = (): MonoTypeOperatorFunction<readonly Entry[]> =>
  keepUnchanged<Entry>(({ id }) => id, earlierIfEqual);

export const keepUnchangedConversations = (): MonoTypeOperatorFunction<readonly Conversation[]> =>
  keepUnchanged<Conversation>(
    (conversation) => JSON.stringify(conversation.with),
    (earlier, next) =>
      earlierIfEqual(earlier, next.last ? { ...next, last: earlierIfEqual(earlier.last, next.last) } : next),
  );
