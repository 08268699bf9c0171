import { defer, EMPTY, NEVER, type ObservableInput, repeat, retry, startWith, switchMap, timer } from 'rxjs';
import { SECOND_MS } from '../../../core/durations.js';
import { messageIdOf } from '../../../protocol/ids.js';
import type { Tx } from '../../client-store.js';
import { ENTRIES_PER_STEP } from '../../limits.js';
import { eraseExpired } from '../messages/outdated.js';
import type { Needs } from '../parts.js';
import { removeEntry, startTimer } from './history.js';

/** A timer misses a suspend and a change of the clock, so the clock is looked at this often. */
const RECHECK_MS = 10 * SECOND_MS;

/** Erases disappearing messages when their time has come. Queries leave them out from then on, erased or not. */
export function expiring(deps: Needs<'self' | 'runtime' | 'store' | 'events' | 'report' | 'outbox'>): void {
  const { self, runtime, store, events, report } = deps;

  events.inCommit.sendsAdvanced.listen((tx, sends) => {
    for (const { expiresInMs, clientMessageId, tag, state, tally } of sends) {
      const isAccepted = tally.devices > 0 || (state !== 'pending' && state !== 'failed');
      if (expiresInMs && isAccepted) startTimer(deps, tx, messageIdOf(self, clientMessageId, tag), expiresInMs);
    }
  });

  function eraseDue(tx: Tx): void {
    tx.earlyUpdates.deleteExpired(runtime.wallNow());
    for (const id of tx.expiries.takeDue(runtime.wallNow(), ENTRIES_PER_STEP)) {
      const position = tx.entries.positionOf(id);
      if (position !== undefined) removeEntry(deps, tx, position);
      eraseExpired(deps, tx, id);
    }
  }

  const step$ = defer((): ObservableInput<unknown> => {
    const { expiries, earlyUpdates } = store.read();
    const waitMs = Math.min(expiries.next(), earlyUpdates.nextExpiry()) - runtime.wallNow();
    if (waitMs <= 0) return store.write(eraseDue);
    return waitMs === Infinity ? NEVER : timer(Math.min(waitMs, RECHECK_MS), runtime.scheduler);
  });
  const steps$ = step$.pipe(
    repeat(),
    retry({ delay: (error) => (report(error), timer(RECHECK_MS, runtime.scheduler)) }),
  );
  const whileActive$ = events.expirySet$.pipe(
    startWith(undefined),
    switchMap(() => steps$),
  );
  events.isActive$.pipe(switchMap((isActive) => (isActive ? whileActive$ : EMPTY))).subscribe();
}
