import { type Observable, Subject } from 'rxjs';
import { CLOSE_CODES } from '../../wire/frames.js';
import type { Context } from '../context.js';
import type { RelaySocket, RelaySocketListener } from '../contract.js';
import type { RelayEvent } from '../storage/port.js';
import { openSession, type Session } from './session.js';

/** The sockets of this node. */
export interface Hub {
  attach(mailbox: number, socket: RelaySocket): RelaySocketListener;
  /** The mailboxes that have one. */
  connected(): number[];
  /** A mailbox got a socket here, or lost it. `epoch` is that of the socket. */
  readonly presence$: Observable<{ mailbox: number; epoch: number; isConnected: boolean }>;
  close(): Promise<void>;
}

/** Each socket of a device takes the next epoch from the database, so that all nodes agree on which is the newest. */
interface Seat {
  readonly session: Session;
  /** Absent until it is committed. */
  epoch?: number;
  newestEpoch: number;
}

export function createHub(context: Context): Hub {
  const { storage } = context;
  const seats = new Map<number, Seat>();
  const ending = new Set<Promise<void>>();
  const presence$ = new Subject<{ mailbox: number; epoch: number; isConnected: boolean }>();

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

  async function takeSeat(mailbox: number, seat: Seat): Promise<void> {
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
    if (seat.epoch && !seat.session.hasEnded()) presence$.next({ mailbox, epoch: seat.epoch, isConnected: true });
  }

  async function catchUp(seated: ReadonlyMap<number, Seat>): Promise<void> {
    const rows = await storage.all<{ mailbox: number; epoch: number }>(
      'SELECT mailbox, socket_epoch AS epoch FROM presence WHERE mailbox = ANY(?)',
      [...seated.keys()],
    );
    const epochs = new Map(rows.map(({ mailbox, epoch }) => [mailbox, epoch]));
    seated.forEach((seat, mailbox) => learn(seat, epochs.get(mailbox)));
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
    }
  }

  const listening = storage.events$.subscribe((event) => {
    if ('mailbox' in event) tell(seats.get(event.mailbox), event);
    else if ('mailboxes' in event) event.mailboxes.forEach((mailbox) => tell(seats.get(mailbox), event));
    else if (event.type === 'eventsMissed')
      catchUp(new Map(seats)).catch((error: unknown) => seats.forEach(({ session }) => session.fail(error)));
  });

  return {
    presence$,
    connected: () => [...seats.keys()],
    attach(mailbox, socket) {
      seats.get(mailbox)?.session.end(CLOSE_CODES.replaced);
      const session = openSession(context, mailbox, socket, (settled) => {
        seats.delete(mailbox);
        ending.add(settled);
        void settled.then(() => ending.delete(settled));
        presence$.next({ mailbox, epoch: seat.epoch ?? 0, isConnected: false });
      });
      const seat: Seat = { session, newestEpoch: 0 };
      seats.set(mailbox, seat);
      takeSeat(mailbox, seat).then(() => replay(seat), session.fail);
      return { received: session.received, closed: () => session.end() };
    },
    async close() {
      listening.unsubscribe();
      seats.forEach(({ session }) => session.end(CLOSE_CODES.shuttingDown));
      await Promise.all(ending);
    },
  };
}
