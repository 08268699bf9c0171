import { buffer, catchError, EMPTY, filter, map, Observable, throwError } from 'rxjs';
import { hasCode } from '../../../core/errors.js';
import type { HistoryChanges } from '../../../store/conversations.js';
import type { Tables } from '../../../store/tables.js';
import type { Conversation, Entry } from '../../api.js';
import type { Uses } from '../../core.js';
import { entryView } from './entries.js';
import { unknownCursor } from './input.js';
import { keepUnchangedConversations, keepUnchangedEntries } from './unchanged.js';

type Deps = Uses<'runtime' | 'store' | 'events'>;

/**
 * Runs `query` now, and then once after each commit that changed the history, with what it changed. Nothing is read
 * again that did not change.
 */
function live<T>(
  { store, events }: Deps,
  query: (changes?: readonly HistoryChanges[]) => T | undefined,
): Observable<T> {
  return new Observable<readonly HistoryChanges[] | undefined>((subscriber) => {
    const changes$ = store.historyChanged$.pipe(
      buffer(store.committed$),
      filter((changes) => changes.length > 0),
    );
    subscriber.add(changes$.subscribe(subscriber));
    subscriber.next(undefined);
    subscriber.add(events.closed$.subscribe(subscriber));
  }).pipe(
    map((changes) => query(changes)),
    filter((result) => result !== undefined),
    catchError((error: unknown) => (hasCode(error, 'CLIENT_CLOSED') ? EMPTY : throwError(() => error))),
  );
}

export function entriesAt({ entries }: Tables, positions: readonly number[]): Map<number, Entry> {
  return new Map(entries.at(positions).map(({ position, entry }) => [position, entryView(entry)]));
}

export function timeline(
  deps: Deps,
  key: string,
  { limit, before }: { limit: number; before?: string },
): Observable<readonly Entry[]> {
  let shown = new Map<number, Entry>();
  let conversation: number | undefined;
  let end = before === undefined ? Number.MAX_SAFE_INTEGER : undefined;

  return live(deps, (changes) => {
    const tables = deps.store.read();
    end ??= tables.entries.positionOf(before ?? '');
    if (end === undefined) throw unknownCursor();
    const numbers = [conversation, (conversation = tables.conversations.numberOf(key))];
    const changed = changes?.flatMap((change) => numbers.flatMap((number) => change.get(number ?? 0) ?? []));
    if (changed?.length === 0) return undefined;

    const positions = tables.entries.latest(conversation ?? 0, end, limit, deps.runtime.wallNow()).reverse();
    const stale = positions.filter((position) => !shown.has(position) || changed?.some((set) => set.has(position)));
    const read = entriesAt(tables, stale);
    shown = new Map(
      positions.flatMap((position) => {
        const entry = read.get(position) ?? shown.get(position);
        return entry ? [[position, entry]] : [];
      }),
    );
    return [...shown.values()];
  }).pipe(keepUnchangedEntries());
}

export function conversationList(deps: Deps): Observable<readonly Conversation[]> {
  const shown = new Map<number, { last: number; conversation: Conversation }>();

  return live(deps, (changes) => {
    const [tables, now] = [deps.store.read(), deps.runtime.wallNow()];
    const hasExpired = tables.expiries.next() <= now;
    const numbers = changes && !hasExpired ? [...new Set(changes.flatMap((change) => [...change.keys()]))] : undefined;
    for (const number of numbers ?? [...shown.keys()]) shown.delete(number);

    const rows = numbers ? tables.conversations.some(numbers) : tables.conversations.all();
    const positions = rows.map(({ number, last }) =>
      hasExpired ? (tables.entries.latest(number, last + 1, 1, now)[0] ?? 0) : last,
    );
    const entries = entriesAt(tables, positions);
    rows.forEach(({ number, recipient, unread, last }, index) => {
      const entry = entries.get(positions[index] ?? 0);
      shown.set(number, { last, conversation: { with: recipient, unread, ...(entry && { last: entry }) } });
    });
    return [...shown.values()].sort((a, b) => b.last - a.last).map(({ conversation }) => conversation);
  }).pipe(keepUnchangedConversations());
}
