import { auditTime, exhaustMap, filter, interval, merge, type Observable, startWith, tap } from 'rxjs';
import { SECOND_MS } from '../core/durations.js';
import { hasCode, SealstreamError } from '../core/errors.js';
import type { RelayCall } from '../transport/relay-server.js';
import type { KeyStatus } from '../wire/keys.js';
import type { Core, Uses } from './core.js';
import { checkIn } from './features/keys/check-in.js';
import { refreshPreKeys } from './features/keys/prekey-pool.js';
import { messageLost } from './features/retries/request.js';
import {
  MARKER_LIFETIME_MS,
  ONE_TIME_KEYS,
  RETIRED_KEY_LIFETIME_MS,
  RETRY_COPY_LIFETIME_MS,
  UPKEEP_INTERVAL_MS,
} from './limits.js';

const ROWS_PER_PURGE = 1000;
/** Bounds what somebody can make us keep by claiming keys and never using them. */
const MAX_RETIRED_ONE_TIME_KEYS = 50 * ONE_TIME_KEYS;
/** Lets a run of first messages arrive before the keys that they spent are counted. */
const REFILL_DELAY_MS = 10 * SECOND_MS;

/** Deletes what has outlived its use, in small steps. */
export async function purge({ clock, store, report }: Uses<'clock' | 'store' | 'report'>): Promise<void> {
  const time = clock.purgeTime();
  await store.write((tx) => {
    tx.keys.purgePreKeys(time - RETIRED_KEY_LIFETIME_MS, MAX_RETIRED_ONE_TIME_KEYS);
    tx.keys.purgeSenderKeys(time - MARKER_LIFETIME_MS);
    tx.owedReceipts.purge(time - RETRY_COPY_LIFETIME_MS);
    for (const serial of tx.sentEdits.outdated()) tx.sends.delete(serial);
    tx.updateVersions.purge(time - MARKER_LIFETIME_MS);
    tx.earlyUpdates.purge(time - MARKER_LIFETIME_MS);
    if (tx.jobs.purgeHeld(time - RETRY_COPY_LIFETIME_MS).includes('update')) {
      const message = 'An update was given up for a device that has not said in 14 days whether it can read one';
      tx.afterCommit(() => report(new SealstreamError('SEND_EXPIRED', message)));
    }
    for (const relayId of tx.requested.takeOlderThan(time - MARKER_LIFETIME_MS)) {
      tx.afterCommit(() => report(messageLost(relayId, 'its sender never answered')));
    }
  });
  for (let deleted = ROWS_PER_PURGE; deleted >= ROWS_PER_PURGE;) {
    deleted = await store.write(
      (tx) =>
        tx.sends.purge(time - RETRY_COPY_LIFETIME_MS, ROWS_PER_PURGE) +
        tx.inbox.purge(time - MARKER_LIFETIME_MS, ROWS_PER_PURGE),
    );
  }
}

/** Keeps the prekeys fresh and the store small: at once, hourly, after prekeys were spent, and on a reconnect if they had failed. */
export function upkeep(
  core: Core,
  connected$: Observable<unknown>,
  hourly: () => void,
  maintain: (call: RelayCall, status: KeyStatus) => Promise<unknown>,
): Observable<void> {
  const call = core.call();
  const { scheduler } = core.runtime;
  let isOwed = false;

  async function run(): Promise<void> {
    try {
      const status = await checkIn(core, call);
      await refreshPreKeys(core, status, call);
      await maintain(call, status);
      isOwed = false;
    } catch (error) {
      isOwed = true;
      // Being offline, revoked or suspended is for connection$ to tell.
      if (!hasCode(error, 'RELAY_UNREACHABLE', 'DEVICE_REVOKED', 'ACCOUNT_SUSPENDED')) core.report(error);
    }
    if (!call.signal.aborted) await purge(core).catch(core.report);
  }

  return merge(
    interval(UPKEEP_INTERVAL_MS, scheduler).pipe(tap(hourly)),
    core.events.preKeyUsed$.pipe(auditTime(REFILL_DELAY_MS, scheduler)),
    connected$.pipe(filter(() => isOwed)),
  ).pipe(startWith(undefined), exhaustMap(run));
}
