import { auditTime, exhaustMap, filter, interval, merge, type Observable, startWith, tap } from 'rxjs';
import { SECOND_MS } from '../core/durations.js';
import { hasCode } from '../core/errors.js';
import type { Context } from './context.js';
import { refreshPreKeys } from './keys/prekey-pool.js';
import { checkIn } from './keys/relay-facts.js';
import {
  MARKER_LIFETIME_MS,
  ONE_TIME_KEYS,
  RETIRED_KEY_LIFETIME_MS,
  RETRY_COPY_LIFETIME_MS,
  UPKEEP_INTERVAL_MS,
} from './limits.js';
import { messageLost } from './retries/request.js';

const ROWS_PER_PURGE = 1000;
/** Bounds what somebody can make us keep by claiming keys and never using them. */
const MAX_RETIRED_ONE_TIME_KEYS = 50 * ONE_TIME_KEYS;
/** Lets a run of first messages arrive before the keys that they spent are counted. */
const REFILL_DELAY_MS = 10 * SECOND_MS;

/** Deletes what has outlived its use, in small steps. */
export async function purge(context: Context): Promise<void> {
  const time = context.clock.purgeTime();
  await context.transact((tx) => {
    tx.keys.purgePreKeys(time - RETIRED_KEY_LIFETIME_MS, MAX_RETIRED_ONE_TIME_KEYS);
    tx.keys.purgeSenderKeys(time - MARKER_LIFETIME_MS);
    for (const relayId of tx.requested.takeOlderThan(time - MARKER_LIFETIME_MS)) {
      tx.afterCommit(() => context.report(messageLost(relayId, 'its sender never answered')));
    }
  });
  for (let deleted = ROWS_PER_PURGE; deleted >= ROWS_PER_PURGE;) {
    deleted = await context.transact(
      (tx) =>
        tx.sends.purge(time - RETRY_COPY_LIFETIME_MS, ROWS_PER_PURGE) +
        tx.inbox.purge(time - MARKER_LIFETIME_MS, ROWS_PER_PURGE),
    );
  }
}

/** The chores that need no app code: at once, hourly, after prekeys were spent, and on a reconnect if they had failed. */
export function upkeep(context: Context, connected$: Observable<unknown>, hourly: () => void): Observable<void> {
  const call = context.call();
  const { scheduler } = context.runtime;
  let isOwed = false;

  async function run(): Promise<void> {
    try {
      await refreshPreKeys(context, await checkIn(context, call), call);
      isOwed = false;
    } catch (error) {
      isOwed = true;
      // Being offline, or revoked, is for connection$ to tell.
      if (!hasCode(error, 'RELAY_UNREACHABLE', 'DEVICE_REVOKED')) context.report(error);
    }
    if (!call.signal.aborted) await purge(context).catch(context.report);
  }

  return merge(
    interval(UPKEEP_INTERVAL_MS, scheduler).pipe(tap(hourly)),
    context.facts.preKeyUsed$.pipe(auditTime(REFILL_DELAY_MS, scheduler)),
    connected$.pipe(filter(() => isOwed)),
  ).pipe(startWith(undefined), exhaustMap(run));
}
