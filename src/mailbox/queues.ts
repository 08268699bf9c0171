import {
  connect,
  EMPTY,
  filter,
  ignoreElements,
  map,
  merge,
  type Observable,
  type SchedulerLike,
  startWith,
  tap,
} from 'rxjs';
import { batchQueue, type BatchQueueView } from '../operators/batch-queue.js';
import { boundedQueue, EMPTY_QUEUE, type QueueView } from '../operators/bounded-queue.js';
import type { RelayFrame } from '../wire/frames.js';
import type { MailboxMessage } from '../wire/mailbox.js';
import type { MailboxEvent, MailboxOptions } from './contract.js';
import { countReceipts, isReceipt, type Item, messageItem, receiptItem } from './items.js';
import { BATCH_RECEIPTS, EPHEMERAL_CAPACITY, QUEUE_CAPACITY } from './limits.js';
import { NO_IDS } from './state/facts.js';
import type { StateStore } from './state/store.js';

/** The frames of a socket, in groups that arrived together. */
type Bursts = Observable<readonly RelayFrame[]>;

/** Where frames wait for their work: one queue for durable messages and Relay receipts, one for ephemeral messages. */
export interface Queues {
  /** Fills the queues from the latest stream of bursts. Each new stream starts with both empty. */
  readonly fill: (streams$: Observable<Bursts>) => Observable<never>;
  readonly durable: () => BatchQueueView<Item>;
  readonly takeEphemerals: () => readonly MailboxMessage[];
}

export function createQueues(
  { record, state }: StateStore,
  listeners: {
    readonly options: Pick<MailboxOptions, 'onEphemeral'>;
    readonly report: (event: MailboxEvent) => void;
    readonly onQueueFilled: () => void;
    readonly scheduler: SchedulerLike;
  },
): Queues {
  const { options, report, onQueueFilled } = listeners;
  let durable: BatchQueueView<Item> = { waiting: [], running: [], dropped: [], held: 0, run: () => EMPTY };
  let ephemeral: QueueView<MailboxMessage> = EMPTY_QUEUE;

  const dropped = (items: readonly Item[]): void => record({ type: 'framesDropped', receipts: countReceipts(items) });

  /** After an overflow, later frames are dropped too, or they would overtake what it left in the Relay. */
  function keepsOrder(items: readonly Item[]): boolean {
    if (items.length === 0 || state().overflow === undefined) return true;
    dropped(items);
    return false;
  }

  function durableChanged(view: BatchQueueView<Item>): void {
    const becameFull = view.waiting.length === QUEUE_CAPACITY && durable.waiting.length < QUEUE_CAPACITY;
    durable = view;
    if (view.dropped.length > 0) return dropped(view.dropped);
    const { queueDepth, heldReceipts } = state();
    if (view.waiting.length !== queueDepth || view.held !== heldReceipts)
      record({ type: 'queueChanged', depth: view.waiting.length, heldReceipts: view.held });
    if (becameFull && view.running.length > 0) onQueueFilled();
  }

  function ephemeralChanged(view: QueueView<MailboxMessage>): void {
    ephemeral = view;
    record({ type: 'ephemeralsChanged', depth: view.waiting.length });
    for (const { messageId } of view.dropped) report({ type: 'fault', kind: 'ephemeral-dropped', id: messageId });
  }

  /** A socket's unreadable messages are failed work, as a page's are. */
  function reportFailedEntries(frames: readonly RelayFrame[]): void {
    for (const frame of frames) {
      if (frame.type !== 'failed-entries') continue;
      const messageIds = frame.failedEntries.map(({ messageId }) => messageId);
      for (const id of messageIds) report({ type: 'fault', kind: 'entry-failed', id });
      record({
        type: 'batchWorked',
        cleared: NO_IDS,
        failed: { ...NO_IDS, messageIds },
        at: listeners.scheduler.now(),
      });
    }
  }

  const queueEphemerals = (bursts$: Bursts): Observable<never> =>
    bursts$.pipe(
      filter(() => options.onEphemeral !== undefined),
      map((frames) => frames.filter((frame) => frame.type === 'ephemeral-message').map(({ message }) => message)),
      boundedQueue({ capacity: EPHEMERAL_CAPACITY }),
      startWith(EMPTY_QUEUE),
      tap(ephemeralChanged),
      ignoreElements(),
    );

  /** Queues the ephemeral messages, and passes the rest on. They go first, since a durable handler may block. */
  const splitFrames = (bursts$: Bursts): Observable<readonly Item[]> =>
    bursts$.pipe(
      filter(() => state().listening),
      tap(reportFailedEntries),
      connect((shared$) => merge(queueEphemerals(shared$), shared$.pipe(map(durableItems), filter(keepsOrder)))),
    );

  return {
    fill: (streams$) =>
      streams$.pipe(
        map(splitFrames),
        batchQueue({ capacity: QUEUE_CAPACITY, countedPerBatch: BATCH_RECEIPTS, isCounted: isReceipt }),
        tap(durableChanged),
        ignoreElements(),
      ),
    durable: () => durable,
    takeEphemerals: () => ephemeral.take(),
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
