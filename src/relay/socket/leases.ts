import { interval, map, merge, mergeMap, type Observable } from 'rxjs';
import { MINUTE_MS } from '../../core/durations.js';
import type { Context } from '../context.js';
import type { Transaction } from '../storage/port.js';
import type { Hub } from './hub.js';

export const RENEW_EVERY_MS = MINUTE_MS / 2;
/** A node that dies cannot say that its sockets went, so being connected is a lease. */
export const LEASE_MS = 3 * RENEW_EVERY_MS;

export const LOCK_PRESENCE = 'SELECT mailbox FROM presence WHERE mailbox = ANY(?) ORDER BY mailbox';

/** Keeps in the database which devices have a socket here, for all nodes to see. */
export function recordConnections({ storage, runtime }: Context, hub: Hub): Observable<unknown> {
  const leaseEnd = (): number => Math.floor(runtime.wallNow()) + LEASE_MS;
  const changes$ = hub.changes$.pipe(
    map(({ seat: { mailbox, epoch = 0 }, isConnected }) => (tx: Transaction) => {
      const statement = 'UPDATE presence SET connected_until = ? WHERE mailbox = ? AND socket_epoch = ?';
      return tx.all(statement, isConnected ? leaseEnd() : 0, mailbox, epoch);
    }),
  );
  const renewals$ = interval(RENEW_EVERY_MS, runtime.scheduler).pipe(
    map(() => async (tx: Transaction) => {
      const mailboxes = hub.connected();
      await tx.lock(LOCK_PRESENCE, mailboxes);
      return tx.all('UPDATE presence SET connected_until = ? WHERE mailbox = ANY(?)', leaseEnd(), mailboxes);
    }),
  );
  // The next renewal, or the end of the lease, makes up for a write that failed.
  return merge(changes$, renewals$).pipe(mergeMap((work) => storage.write(work).catch(() => undefined)));
}
