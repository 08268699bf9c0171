import { catchError, defer, EMPTY, exhaustMap, interval, merge, mergeAll, mergeMap, type Observable, tap } from 'rxjs';
import { SECOND_MS } from '../../core/durations.js';
import type { Context } from '../context.js';
import { IS_IN_TIME } from '../mail/pages.js';
import type { WakeWebhook } from '../settings.js';
import type { Hub } from '../socket/hub.js';
import { LOCK_PRESENCE, recordConnections } from '../socket/leases.js';
import { reasonOf } from '../storage/failures.js';
import { type Device, devices } from '../storage/tables.js';
import { callWebhook } from './webhook.js';

const CHECK_EVERY_MS = SECOND_MS;
/** A device is woken at most this often. Mail that comes meanwhile wakes it at the end. */
const DEBOUNCE_MS = 30 * SECOND_MS;
const WAKES_PER_CHECK = 1000;
const CONCURRENT_CALLS = 16;

const HAS_NEWS = `EXISTS (
  SELECT 1 FROM messages WHERE mailbox = presence.mailbox AND position > woken_through AND is_quiet IS NULL
    AND ${IS_IN_TIME})`;
const IS_SUSPENDED = `EXISTS (
  SELECT 1 FROM devices JOIN accounts ON id = account_id WHERE mailbox = presence.mailbox AND state = 'suspended')`;
const IS_DUE = 'connected_until <= ? AND woken_at NOT BETWEEN ? AND ?';

/** Marks as woken those of `watched` that are due, and gives them. Of several nodes, only one gets each. */
async function claimDue({ storage, runtime, clock }: Context, watched: Set<number>): Promise<Device[]> {
  const now = Math.floor(runtime.wallNow());
  const times = [now, now - DEBOUNCE_MS + 1, now + DEBOUNCE_MS];
  const mailboxes = [...watched];
  watched.clear();
  const withNews = await storage.all<{ mailbox: number; isDue: boolean | number }>(
    `SELECT mailbox, (${IS_DUE}) AS "isDue" FROM presence WHERE mailbox = ANY(?) AND ${HAS_NEWS}
      AND NOT ${IS_SUSPENDED}`,
    ...times,
    mailboxes,
    clock.runningTime(),
  );
  withNews.forEach(({ mailbox }) => watched.add(mailbox));
  const due = withNews.flatMap(({ mailbox, isDue }) => (isDue ? mailbox : [])).slice(0, WAKES_PER_CHECK);
  if (due.length === 0) return [];

  return storage.write(async (tx) => {
    await tx.lock(LOCK_PRESENCE, due);
    const claimed = await tx.all<{ mailbox: number }>(
      `UPDATE presence SET woken_at = ?, woken_through = (SELECT last_position FROM devices WHERE mailbox = presence.mailbox)
        WHERE mailbox = ANY(?) AND ${IS_DUE} RETURNING mailbox`,
      now,
      due,
      ...times,
    );
    const statement = `SELECT ${devices.selection} FROM devices WHERE mailbox = ANY(?) ORDER BY mailbox`;
    return tx.all<Device>(
      statement,
      claimed.map(({ mailbox }) => mailbox),
    );
  });
}

/** Calls the webhook for devices that have new mail that wakes, and no socket on any node, for as long as it is subscribed to. */
export function waking(context: Context, hub: Hub, webhook: WakeWebhook): Observable<unknown> {
  const { storage, runtime, settings, count } = context;
  // A mailbox is watched until its new mail is acknowledged or announced, so a socket that dies later is covered.
  const watched = new Set<number>();
  let mayHaveMissedMail = true;

  async function check(): Promise<Device[]> {
    if (mayHaveMissedMail) {
      mayHaveMissedMail = false;
      const waiting = await storage.all<Device>('SELECT mailbox FROM devices WHERE message_count > 0');
      waiting.forEach(({ mailbox }) => watched.add(mailbox));
    }
    return watched.size > 0 ? claimDue(context, watched) : [];
  }

  const noting$ = storage.events$.pipe(
    tap((event) => {
      if (event.type === 'messagesStored' && event.mayWake) event.mailboxes.forEach((mailbox) => watched.add(mailbox));
      mayHaveMissedMail ||= event.type === 'eventsMissed';
    }),
  );
  const check$ = defer(check).pipe(
    mergeAll(),
    mergeMap((device) => callWebhook(context, webhook, device), CONCURRENT_CALLS),
    tap((wasHeard) => count(wasHeard ? 'wakesSent' : 'wakesFailed', 1)),
    catchError((error: unknown) => {
      mayHaveMissedMail = true;
      settings.logger.warn({ reason: reasonOf(error) }, 'Could not look for devices to wake');
      return EMPTY;
    }),
  );
  const checks$ = interval(CHECK_EVERY_MS, runtime.scheduler).pipe(exhaustMap(() => check$));
  return merge(noting$, checks$, recordConnections(context, hub));
}
