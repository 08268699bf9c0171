import {
  catchError,
  defer,
  EMPTY,
  finalize,
  firstValueFrom,
  merge,
  Observable,
  Subscription,
  switchMap,
  tap,
  timer,
} from 'rxjs';
import type { Send } from '../../../store/sends.js';
import type { Tables } from '../../../store/tables.js';
import type { Messenger } from '../../api.js';
import type { Tx } from '../../client-store.js';
import { check, is } from '../../input.js';
import { SEND_LIFETIME_MS } from '../../limits.js';
import { failSend, sendCancelled, sendExpired } from '../../outbox/sends.js';
import { giveUp } from '../../outbox/settle.js';
import type { Needs } from '../parts.js';
import type { FileStaging } from './commands.js';

type Deps = Needs<'self' | 'runtime' | 'clock' | 'store' | 'events' | 'report' | 'outbox'>;

/** Runs `work` on a send in a write of its own, as soon as no post of it is under way. */
async function betweenTries<T>(
  { store, outbox }: Deps,
  find: (tables: Tables) => Send | undefined,
  work: (tx: Tx, send: Send | undefined) => T,
): Promise<T> {
  const { departures } = outbox.deps;
  for (;;) {
    const outcome = await store.write((tx) => {
      const send = find(tx);
      if (send && departures.isUnderWay(send.serial)) return { tried: firstValueFrom(departures.tried$) };
      departures.noteJobsChanged();
      return { result: work(tx, send) };
    });
    if (!outcome.tried) return outcome.result;
    await outcome.tried;
  }
}

/** Ends a send at its deadline, whatever its queue is waiting for. */
function expire(deps: Deps, tx: Tx, send: Send | undefined): void {
  if (!send || send.finished) return;
  if (send.tally.devices === 0) return failSend(deps, tx, send, sendExpired());
  for (const job of tx.jobs.of(send.serial)) giveUp(deps.outbox.deps, tx, job, sendExpired());
}

function keepDeadlines(deps: Deps): Observable<unknown> {
  const { runtime, clock, store, events, report } = deps;
  const timers = new Map<number, Subscription>();

  function watch({ serial, deadline }: Send): void {
    // The outbox gives up after its 24 hours anyway.
    if (!deadline || clock.remainingMs(deadline) > SEND_LIFETIME_MS) return;
    const due$ = timer(clock.remainingMs(deadline), runtime.scheduler);
    const end = (): Promise<void> =>
      betweenTries(
        deps,
        ({ sends }) => sends.get(serial),
        (tx, send) => expire(deps, tx, send),
      );
    timers.set(
      serial,
      due$.subscribe(() => void end().catch(report)),
    );
  }

  function forget({ serial }: { serial: number }): void {
    timers.get(serial)?.unsubscribe();
    timers.delete(serial);
  }

  const stored$ = defer(() => store.read().sends.withDeadline()).pipe(catchError((error) => (report(error), EMPTY)));
  return merge(merge(stored$, events.deadlineSet$).pipe(tap(watch)), events.sendEnded$.pipe(tap(forget))).pipe(
    finalize(() => timers.forEach((waiting) => waiting.unsubscribe())),
  );
}

/** Takes sends out of the outbox: when the app cancels one, or its `deliverWithinMs` has passed. */
export function withdrawing(
  deps: Deps,
  admitted: () => Promise<unknown>,
  staging: FileStaging,
): Pick<Messenger, 'cancel'> {
  const { events, outbox } = deps;
  events.isActive$.pipe(switchMap((isActive) => (isActive ? keepDeadlines(deps) : EMPTY))).subscribe();

  function cancel(tx: Tx, send: Send | undefined, wasStaged: boolean): boolean {
    if (!send || send.state === 'failed') return wasStaged || send?.code === 'SEND_CANCELLED';
    if (outbox.deps.departures.mayHaveLeft(tx, send)) return false;
    tx.copies.deleteAll(send.serial);
    failSend(deps, tx, send, sendCancelled());
    return true;
  }

  return {
    async cancel(clientMessageId) {
      check('clientMessageId', clientMessageId, is.string);
      const wasStaged = await staging.cancel(clientMessageId);
      await admitted();
      const find = ({ sends }: Tables): Send | undefined => sends.find(clientMessageId);
      const isCancelled = await betweenTries(deps, find, (tx, send) => cancel(tx, send, wasStaged));
      await staging.freed();
      return isCancelled;
    },
  };
}
