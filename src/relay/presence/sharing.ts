import { exhaustMap, interval, Subscription, takeWhile } from 'rxjs';
import { SECOND_MS } from '../../core/durations.js';
import type { PresenceSecret } from '../../wire/presence.js';
import type { Context } from '../context.js';
import { lockAccounts } from '../directory.js';
import type { Hub, Seat } from '../socket/hub.js';
import { LEASE_MS, LOCK_PRESENCE, RENEW_EVERY_MS } from '../socket/leases.js';
import type { Transaction } from '../storage/port.js';
import { dueSet } from './due-set.js';
import { replaceSecret, thisMinute } from './states.js';

/** An account stays online this long after its last socket, so that a reconnect does not show. */
const LINGER_MS = 10 * SECOND_MS;
const SOCKETS_PER_COMMIT = 500;

/** The epoch keeps the late end of an old socket, on any node, from undoing a newer one. */
const START = `UPDATE presence SET online_until = ?, seen_at = ?, online_epoch = ?
  WHERE mailbox = ? AND (online_epoch IS NULL OR online_epoch <= ?)`;
const END = `UPDATE presence SET online_until = ?, seen_at = ?
  WHERE mailbox = ? AND online_epoch <= ? AND online_until IS NOT NULL`;
const RENEW = 'UPDATE presence SET online_until = ?, seen_at = ? WHERE mailbox = ANY(?) AND online_until IS NOT NULL';
const LAPSED = `SELECT account_id AS id FROM presence JOIN devices USING (mailbox)
  WHERE mailbox = ANY(?) AND online_until <= ?`;

/** Records which accounts are online through the sockets of this node. Gives the way to stop, once those have ended. */
export function recordSharing(context: Context, hub: Hub): () => Promise<void> {
  const { storage, runtime, clock } = context;
  const secrets = new Map<Seat, PresenceSecret>();

  async function save(tx: Transaction, seats: readonly Seat[]): Promise<void> {
    const accountIds = seats.map(({ accountId }) => accountId);
    const accounts = await lockAccounts(tx, accountIds);
    await tx.lock(LOCK_PRESENCE, mailboxesOf(seats));
    const [now, minute] = [clock.runningTime(), thisMinute(context)];
    for (const seat of seats) {
      const { accountId, mailbox, epoch = 0 } = seat;
      const secret = secrets.get(seat);
      if (!secret) await tx.all(END, now + LINGER_MS, minute, mailbox, epoch);
      else if (accounts.get(accountId)?.devices.some((device) => device.mailbox === mailbox)) {
        await replaceSecret(tx, accountId, secret);
        await tx.all(START, now + LEASE_MS, minute, epoch, mailbox, epoch);
      }
    }
    tx.publish({ type: 'presenceChanged', accountIds });
  }

  /** Watchers are told only of a lease that had run out, as in an outage of the database. */
  async function renew(tx: Transaction, seats: readonly Seat[]): Promise<void> {
    const [mailboxes, now] = [mailboxesOf(seats), clock.runningTime()];
    await tx.lock(LOCK_PRESENCE, mailboxes);
    const lapsed = await tx.all<{ id: string }>(LAPSED, mailboxes, now);
    await tx.all(RENEW, now + LEASE_MS, thisMinute(context), mailboxes);
    if (lapsed.length > 0) tx.publish({ type: 'presenceChanged', accountIds: lapsed.map(({ id }) => id) });
  }

  // One queue for both, so that no renewal commits after the end of its socket.
  const due = dueSet<Seat | 'renewal'>(context, SOCKETS_PER_COMMIT, async (items) => {
    const seats = items.filter((item) => item !== 'renewal');
    if (seats.length > 0) await storage.write((tx) => save(tx, seats));
    if (seats.length < items.length) await storage.write((tx) => renew(tx, [...secrets.keys()]));
  });

  const listening = new Subscription();
  listening.add(
    hub.presenceRequests$.subscribe(({ seat, request }) => {
      if (request.type !== 'share-presence') return;
      secrets.set(seat, { secret: request.secret, version: request.version });
      if (seat.epoch) due.add(seat);
    }),
  );
  listening.add(
    hub.changes$.subscribe(({ seat, isConnected }) => {
      if (isConnected ? secrets.has(seat) : secrets.delete(seat)) due.add(seat);
    }),
  );
  listening.add(
    hub.presenceRequests$
      .pipe(exhaustMap(() => interval(RENEW_EVERY_MS, runtime.scheduler).pipe(takeWhile(() => secrets.size > 0))))
      .subscribe(() => due.add('renewal')),
  );
  return () => (listening.unsubscribe(), due.close());
}

const mailboxesOf = (seats: readonly Seat[]): number[] => seats.map(({ mailbox }) => mailbox);
