import {
  catchError,
  combineLatest,
  distinctUntilChanged,
  EMPTY,
  interval,
  map,
  merge,
  type Observable,
  of,
  startWith,
  switchMap,
  takeUntil,
} from 'rxjs';
import { SECOND_MS } from '../core/durations.js';
import type { MailboxDiagnostics } from '../mailbox/contract.js';
import type { Diagnostics } from './api.js';
import type { Uses } from './core.js';

export interface DiagnosticSources {
  readonly mailbox$: Observable<MailboxDiagnostics>;
  readonly isRunning$: Observable<boolean>;
  readonly closed$: Observable<unknown>;
}

const isSame = <T>(a: T, b: T): boolean => JSON.stringify(a) === JSON.stringify(b);

/** Costs nothing until it is watched. While a message is pending, its age is reported every second. */
export function diagnostics(
  { store, runtime, clock }: Uses<'store' | 'runtime' | 'clock'>,
  { mailbox$, isRunning$, closed$ }: DiagnosticSources,
): Observable<Diagnostics> {
  const readStore = (): Omit<Diagnostics, keyof MailboxDiagnostics> & { oldestAt?: number } => {
    const { counts, inbox, parked } = store.read();
    const pendingMessages = counts.get('pending_messages');
    const oldestAt = pendingMessages > 0 ? inbox.oldestMessageAt() : undefined;
    return {
      pendingMessages,
      oldestAt,
      parkedMessages: parked.total(),
      pendingSends: counts.get('pending_sends'),
    };
  };
  const stored$ = store.committed$.pipe(
    startWith(undefined),
    switchMap(() =>
      of(undefined).pipe(
        map(readStore),
        catchError(() => EMPTY),
      ),
    ),
    distinctUntilChanged(isSame),
  );
  const aged$ = combineLatest([stored$, isRunning$]).pipe(
    switchMap(([{ oldestAt, ...counts }, isRunning]) => {
      if (oldestAt === undefined) return of(counts);
      const ticks$ = merge(of(0), isRunning ? interval(SECOND_MS, runtime.scheduler) : EMPTY);
      return ticks$.pipe(map(() => ({ ...counts, oldestPendingAgeMs: Math.max(0, clock.now() - oldestAt) })));
    }),
  );
  return combineLatest([mailbox$, aged$]).pipe(
    map(([mailbox, stored]) => ({ ...mailbox, ...stored })),
    distinctUntilChanged(isSame),
    takeUntil(closed$),
  );
}
