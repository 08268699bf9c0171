import { type Observable, Subject } from 'rxjs';
import { CLOSE_CODES } from '../../wire/frames.js';
import type { PresenceRequest } from '../../wire/presence.js';
import type { Context } from '../context.js';
import type { RelaySocket, RelaySocketListener } from '../contract.js';
import type { Spend } from '../rates.js';
import type { RelayEvent } from '../storage/port.js';
import type { Device } from '../storage/tables.js';
import { openSession, type Session } from './session.js';

/** So many watches count as one request. */
const WATCHES_PER_REQUEST = 100;
const SUSPENDED = "SELECT id FROM accounts WHERE id = ANY(?) AND state = 'suspended'";

/** The sockets of this node. */
export interface Hub {
  attach(caller: Caller, socket: RelaySocket): RelaySocketListener;
  /** The mailboxes that have one. */
  connected(): number[];
  /** A socket has its epoch, or has ended. */
  readonly changes$: Observable<{ seat: Seat; isConnected: boolean }>;
  readonly presenceRequests$: Observable<{ seat: Seat; request: PresenceRequest }>;
  close(): Promise<void>;
}

type Caller = Pick<Device, 'mailbox' | 'accountId'> & { readonly address: string };

/** Each socket of a device takes the next epoch from the database, so that all nodes agree on which is the newest. */
export interface Seat extends Caller {
  readonly session: Session;
  /** Absent until it is committed. */
  epoch?: number;
  newestEpoch: number;
}

export function createHub(context: Context, spend: Spend): Hub {
  const { storage } = context;
  const seats = new Map<number, Seat>();
  const ending = new Set<Promise<void>>();
  const changes$ = new Subject<{ seat: Seat; isConnected: boolean }>();
  const presenceRequests$ = new Subject<{ seat: Seat; request: PresenceRequest }>();

  /** Acts on the newest epoch of a seat's device. There is none once the device is removed. */
  function learn(seat: Seat, epoch?: number): void {
    if (epoch === undefined) return seat.session.end(CLOSE_CODES.revoked);
    seat.newestEpoch = Math.max(seat.newestEpoch, epoch);
    if (seat.newestEpoch > (seat.epoch ?? Infinity)) seat.session.end(CLOSE_CODES.replaced);
  }

  function replay({ session }: Seat): void {
    session.messages.refresh();
    session.receipts.refresh();
  }

  async function takeSeat(seat: Seat): Promise<void> {
    const { mailbox } = seat;
    seat.epoch = await storage.write(async (tx) => {
      await tx.lock('SELECT mailbox FROM presence WHERE mailbox = ?', mailbox);
      // A socket that the client has given up must not replace the one that it opened next.
      if (seat.session.hasEnded()) return undefined;
      const [taken] = await tx.all<{ epoch: number }>(
        'UPDATE presence SET socket_epoch = socket_epoch + 1 WHERE mailbox = ? RETURNING socket_epoch AS epoch',
        mailbox,
      );
      if (taken) tx.publish({ type: 'connected', mailbox, epoch: taken.epoch });
      return taken?.epoch;
    });
    learn(seat, seat.epoch);
    // The account may have been suspended since the handshake, and before this node had the socket to close.
    await endSuspended([seat]);
    if (seat.epoch && !seat.session.hasEnded()) changes$.next({ seat, isConnected: true });
  }

  async function endSuspended(seated: readonly Seat[]): Promise<void> {
    const ids = seated.map(({ accountId }) => accountId);
    const suspended = new Set((await storage.all<{ id: string }>(SUSPENDED, ids)).map(({ id }) => id));
    for (const { accountId, session } of seated)
      if (suspended.has(accountId)) session.end(CLOSE_CODES.accountSuspended);
  }

  /** Each costs a read or a write of the database, as a request does. */
  function takePresenceRequest(seat: Seat, request: PresenceRequest): void {
    try {
      spend(
        'deviceRequestsPerMinute',
        seat,
        1 + (request.type === 'watch' ? request.add.length / WATCHES_PER_REQUEST : 0),
      );
    } catch {
      return seat.session.end(CLOSE_CODES.refusedFrame);
    }
    presenceRequests$.next({ seat, request });
  }

  async function catchUp(seated: ReadonlyMap<number, Seat>): Promise<void> {
    const rows = await storage.all<{ mailbox: number; epoch: number }>(
      'SELECT mailbox, socket_epoch AS epoch FROM presence WHERE mailbox = ANY(?)',
      [...seated.keys()],
    );
    const epochs = new Map(rows.map(({ mailbox, epoch }) => [mailbox, epoch]));
    seated.forEach((seat, mailbox) => learn(seat, epochs.get(mailbox)));
    await endSuspended([...seated.values()]);
    seated.forEach(replay);
  }

  function tell(seat: Seat | undefined, event: RelayEvent): void {
    if (!seat) return;
    const { session } = seat;
    switch (event.type) {
      case 'messagesStored':
        return session.messages.refresh();
      case 'receiptsStored':
        return session.receipts.refresh();
      case 'removed':
        session.messages.freeThrough(event.lastMessage);
        return session.receipts.freeThrough(event.lastReceipt);
      case 'ephemeralPosted':
        return session.sendEphemeral(event.message);
      case 'connected':
        return learn(seat, event.epoch);
      case 'revoked':
        return learn(seat);
      case 'suspended':
        return session.end(CLOSE_CODES.accountSuspended);
    }
  }

  const listening = storage.events$.subscribe((event) => {
    if ('mailbox' in event) tell(seats.get(event.mailbox), event);
    else if ('mailboxes' in event) event.mailboxes.forEach((mailbox) => tell(seats.get(mailbox), event));
    else if (event.type === 'eventsMissed')
      catchUp(new Map(seats)).catch((error: unknown) => seats.forEach(({ session }) => session.fail(error)));
  });

  return {
    changes$,
    presenceRequests$,
    connected: () => [...seats.keys()],
    attach({ mailbox, accountId, address }, socket) {
      seats.get(mailbox)?.session.end(CLOSE_CODES.replaced);
      const session = openSession(context, mailbox, socket, {
        presenceRequested: (request) => takePresenceRequest(seat, request),
        ended(settled) {
          seats.delete(mailbox);
          ending.add(settled);
          void settled.then(() => ending.delete(settled));
          changes$.next({ seat, isConnected: false });
        },
      });
      const seat: Seat = { mailbox, accountId, address, session, newestEpoch: 0 };
      seats.set(mailbox, seat);
      takeSeat(seat).then(() => replay(seat), session.fail);
      return { received: session.received, closed: () => session.end() };
    },
    async close() {
      listening.unsubscribe();
      seats.forEach(({ session }) => session.end(CLOSE_CODES.shuttingDown));
      await Promise.all(ending);
    },
  };
}
