import { connect, defer, filter, ignoreElements, map, merge, type Observable, tap } from 'rxjs';
import { boundedQueue, type QueueView } from '../operators/bounded-queue.js';
import type { RelayFrame } from '../wire/frames.js';
import type { MailboxMessage, RelayReceipt } from '../wire/mailbox.js';
import type { Context } from './context.js';
import { BATCH_RECEIPTS, EPHEMERAL_CAPACITY, QUEUE_CAPACITY } from './limits.js';

/** Something that the Relay keeps until it is acknowledged. */
export type Item = {
  /** The Relay holds more behind it, and would send that on credit. */
  readonly more?: boolean;
} & (
  | { readonly kind: 'message'; readonly id: string; readonly message: MailboxMessage }
  | { readonly kind: 'receipt'; readonly id: string; readonly receipt: RelayReceipt }
);

export const messageItem = (message: MailboxMessage): Item => ({ kind: 'message', id: message.messageId, message });
export const receiptItem = (receipt: RelayReceipt): Item => ({ kind: 'receipt', id: receipt.receiptId, receipt });

export function countReceipts(items: readonly Item[]): number {
  return items.reduce((count, { kind }) => (kind === 'receipt' ? count + 1 : count), 0);
}

/** The two queues between the socket and the lane (B1 to B3). */
export interface Intake {
  /** Fills the queues from bursts of frames, starting with both empty. */
  readonly fill: (bursts$: Observable<readonly RelayFrame[]>) => Observable<never>;
  readonly takeBatch: () => readonly Item[];
  readonly waiting: () => readonly MailboxMessage[];
  readonly takeEphemerals: () => readonly MailboxMessage[];
}

const UNUSED: QueueView<never> = { waiting: [], dropped: [], take: () => [] };

export function createIntake({ record, report, state, options, onQueueFilled }: Context): Intake {
  let durables: QueueView<Item> = UNUSED;
  let ephemerals: QueueView<MailboxMessage> = UNUSED;

  const dropped = (items: readonly Item[]): void => record({ type: 'framesDropped', receipts: countReceipts(items) });

  const queueDurables = (bursts$: Observable<readonly RelayFrame[]>): Observable<unknown> =>
    bursts$.pipe(
      map(durableItems),
      filter((items) => {
        // Nothing may overtake what an overflow left in the Relay.
        const turnedAway = items.length > 0 && state().overflow !== undefined;
        if (turnedAway) dropped(items);
        return !turnedAway;
      }),
      boundedQueue({ capacity: QUEUE_CAPACITY }),
      tap((view) => {
        durables = view;
        if (view.dropped.length > 0) return dropped(view.dropped);
        if (view.waiting.length === QUEUE_CAPACITY && state().batchRunning) onQueueFilled();
        record({ type: 'queueChanged', depth: view.waiting.length, receipts: countReceipts(view.waiting) });
      }),
    );

  const queueEphemerals = (bursts$: Observable<readonly RelayFrame[]>): Observable<unknown> =>
    bursts$.pipe(
      filter(() => options.onEphemeral !== undefined),
      map((frames) => frames.filter((frame) => frame.type === 'ephemeral-message').map(({ message }) => message)),
      boundedQueue({ capacity: EPHEMERAL_CAPACITY }),
      tap((view) => {
        ephemerals = view;
        record({ type: 'ephemeralsChanged', depth: view.waiting.length });
        for (const { messageId } of view.dropped) report({ type: 'fault', kind: 'ephemeral-dropped', id: messageId });
      }),
    );

  return {
    fill: (bursts$) =>
      defer(() => {
        durables = ephemerals = UNUSED;
        return bursts$.pipe(
          filter(() => state().listening),
          connect((shared$) => merge(queueDurables(shared$), queueEphemerals(shared$))),
          ignoreElements(),
        );
      }),
    takeBatch: () => durables.take(batchLength(durables.waiting)),
    waiting: () => durables.waiting.filter((item) => item.kind === 'message').map(({ message }) => message),
    takeEphemerals: () => ephemerals.take(),
  };
}

function durableItems(frames: readonly RelayFrame[]): readonly Item[] {
  const items: Item[] = [];
  for (const frame of frames) {
    if (frame.type === 'durable-message')
      items.push(frame.more === true ? { ...messageItem(frame.message), more: true } : messageItem(frame.message));
    if (frame.type === 'delivery-receipt') items.push(...frame.receipts.map(receiptItem));
  }
  return items;
}

/** A batch ends before the receipt that would be one too many. */
function batchLength(waiting: readonly Item[]): number | undefined {
  let receipts = 0;
  const excess = waiting.findIndex(({ kind }) => kind === 'receipt' && ++receipts > BATCH_RECEIPTS);
  return excess === -1 ? undefined : excess;
}
