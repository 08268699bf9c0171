import { distinctUntilChanged, filter, map, type Observable, timer } from 'rxjs';
import type { MailboxEvent } from 'sealstream/mailbox';

/** Options that put every random wait at one end of its range, or in the middle. */
export const LOW = { random: () => 0 };
export const MIDDLE = { random: () => 0.5 };
export const HIGH = { random: () => 1 };

/** Under MIDDLE, these sockets cause one head pull at 2 s. The second opens at 2.5 s, and plays `frames` from then. */
export const onePull = (frames: any = '') => ['refused', { opens: '2s', frames }];

export const times = <T>(count: number, value: T): T[] => Array(count).fill(value);

/** A timeline of one line at each of these seconds. */
export const each = (line: string, ...seconds: number[]) => seconds.map((at) => [at * 1000, line] as const);

export const takes = (ms: number) => () => timer(ms);

/** Work that throws for the named items, so many times each, and otherwise does what `rest` does. */
export function failing(counts: Record<string, number>, rest: () => unknown = () => undefined) {
  const left = { ...counts };
  return (item: any) => {
    const name = item.messageId ?? item.receiptId.replace(/_+$/, '');
    if (left[name]-- > 0) throw new Error(`${name} failed`);
    return rest();
  };
}

/** Keeps the lines that name this item. */
export const about = (id: string) => filter((line: string) => line.split(' ').includes(id));

const only = (events$: Observable<MailboxEvent>, type: string): Observable<any> =>
  events$.pipe(filter((event) => event.type === type));

export const states = (events$: Observable<MailboxEvent>) =>
  only(events$, 'connection').pipe(map(({ state, reason }) => (reason ? `${state}: ${reason}` : state)));

export const faults = (events$: Observable<MailboxEvent>) =>
  only(events$, 'fault').pipe(map(({ kind, id = '' }) => `${kind} ${id.replace(/_+$/, '')}`.trim()));

export const waits = (events$: Observable<MailboxEvent>) => only(events$, 'wait').pipe(map(({ kind }) => kind));

export const diagnostics = (events$: Observable<MailboxEvent>) =>
  only(events$, 'diagnostics').pipe(map((event) => event.diagnostics));

export const failedWork = (events$: Observable<MailboxEvent>) =>
  diagnostics(events$).pipe(
    map((snapshot) => snapshot.failedWork),
    distinctUntilChanged(),
  );
