import { debounceTime, exhaustMap, Subject, Subscription, timer } from 'rxjs';
import { SECOND_MS } from '../../core/durations.js';
import type { Codec } from '../../wire/codec.js';
import {
  type ClientFrame,
  clientFrames,
  CLOSE_CODES,
  decodeFrame,
  PING,
  PONG,
  type RelayFrame,
} from '../../wire/frames.js';
import { parseWithin } from '../../wire/json.js';
import { FRAME_VALUES, PAGE_MESSAGES, PAGE_RECEIPTS } from '../../wire/limits.js';
import type { MailboxMessage } from '../../wire/mailbox.js';
import { type PresenceReport, type PresenceRequest, presenceRequests } from '../../wire/presence.js';
import type { Context } from '../context.js';
import type { RelaySocket } from '../contract.js';
import { positionsOf } from '../mail/entries.js';
import { readMessages, readReceipts } from '../mail/pages.js';
import type { Positions } from '../mail/removal.js';
import { reasonOf } from '../storage/failures.js';
import { createAcknowledger } from './acknowledger.js';
import { createFeed, type Feed } from './feed.js';

const SILENCE_MS = 75 * SECOND_MS;
/** With more than this unread, a socket is sent nothing new. So it holds at most this and one page. */
const CONGESTED_BYTES = 1024 * 1024;
const CONGESTION_POLL_MS = 50;
/** Mail waits while more acknowledgments than the first wait for the database; past the second, the socket goes. */
const PAUSING_BACKLOG = 8;
const REFUSED_BACKLOG = 2048;

/** The code on which a client reconnects without blaming a frame. */
export const RECONNECT = CLOSE_CODES.shuttingDown;

const FRAMES = new Map<string, Codec<ClientFrame | PresenceRequest>>([...clientFrames, ...presenceRequests]);

/** One device's socket. */
export interface Session {
  readonly messages: Feed;
  readonly receipts: Feed;
  readonly sendEphemeral: (message: MailboxMessage) => void;
  /** False if nothing was sent, because the peer is behind with its reading. */
  readonly report: (reports: readonly PresenceReport[]) => boolean;
  readonly received: (frame: string) => void;
  /** Closes the socket with `code`; without one, it is gone already. */
  readonly end: (code?: number) => void;
  readonly fail: (error: unknown) => void;
  readonly hasEnded: () => boolean;
}

export interface SessionListener {
  presenceRequested(request: PresenceRequest): void;
  /** `settled` resolves when the acknowledgments that the session took are committed. */
  ended(settled: Promise<void>): void;
}

export function openSession(
  context: Context,
  mailbox: number,
  socket: RelaySocket,
  listener: SessionListener,
): Session {
  const { scheduler } = context.runtime;
  const life = new Subscription();
  const heard$ = new Subject<void>();
  const congested$ = new Subject<void>();

  function end(code?: number): void {
    if (life.closed) return;
    life.unsubscribe();
    if (code !== undefined) socket.close(code);
    listener.ended(acknowledger.finish());
  }

  /** The next socket replays the mailbox, which mends whatever this one missed. */
  function fail(error: unknown): void {
    if (!life.closed) context.settings.logger.warn({ reason: reasonOf(error) }, 'A socket was closed by a failure');
    end(RECONNECT);
  }

  const isCongested = (): boolean => socket.bufferedBytes() > CONGESTED_BYTES;

  function isHeld(): boolean {
    if (life.closed || acknowledger.backlog() > PAUSING_BACKLOG) return true;
    if (!isCongested()) return false;
    congested$.next();
    return true;
  }

  function send(frames: readonly (RelayFrame | PresenceReport)[]): void {
    if (!life.closed) socket.send(frames.map((frame) => JSON.stringify(frame)));
  }

  const messages = createFeed({
    windowSize: PAGE_MESSAGES,
    async read(after, limit) {
      const stretch = await readMessages(context, mailbox, after, limit);
      if (stretch.failed.length > 0) send([{ type: 'failed-entries', failedEntries: stretch.failed }]);
      return stretch;
    },
    send: (items, hasMore) =>
      send(
        items.map((message) => ({
          type: 'durable-message',
          message,
          more: (hasMore && message === items.at(-1)) || undefined,
        })),
      ),
    isHeld,
    fail,
  });
  const receipts = createFeed({
    windowSize: PAGE_RECEIPTS,
    read: (after, limit) => readReceipts(context, mailbox, after, limit),
    send: (items) => send([{ type: 'delivery-receipt', receipts: items }]),
    // Messages and receipts share the client's queue, and those sent on credit may fill it.
    isHeld: () => messages.isAhead() || isHeld(),
    fail,
  });

  function resume(): void {
    messages.resume();
    receipts.resume();
  }

  const acknowledger = createAcknowledger(context, mailbox, {
    expectsMore: () => !life.closed && messages.hasBacklog(),
    committed: resume,
    failed: fail,
  });

  function acknowledge(feed: Feed, named: readonly number[], positions: Positions): void {
    if (acknowledger.backlog() >= REFUSED_BACKLOG) return end(CLOSE_CODES.refusedFrame);
    if (feed.acknowledged(named)) heard$.next();
    acknowledger.add(positions);
    receipts.resume();
  }

  function received(text: string): void {
    if (life.closed) return;
    // A peer that talks but does not read is as good as silent.
    const isReading = !isCongested();
    if (isReading) heard$.next();
    if (text === PING) return isReading ? socket.send([PONG]) : undefined;
    const frame = decodeFrame(FRAMES, parseWithin(text, FRAME_VALUES).json);
    if (frame === 'refused') return end(CLOSE_CODES.refusedFrame);
    if (frame === 'unknown' || frame.type === 'ephemeral-accepted') return;
    if (frame.type === 'watch' || frame.type === 'share-presence') return listener.presenceRequested(frame);
    if (frame.type === 'credit')
      return receipts.isIdle() ? messages.credit(positionsOf([frame.messageId])[0] ?? 0) : undefined;
    if (frame.type === 'acknowledge') {
      const named = positionsOf(frame.messageIds);
      return acknowledge(messages, named, { messages: named, receipts: [] });
    }
    const named = positionsOf(frame.receiptIds);
    acknowledge(receipts, named, { messages: [], receipts: named });
  }

  life.add(heard$.pipe(debounceTime(SILENCE_MS, scheduler)).subscribe(() => end(RECONNECT)));
  life.add(
    congested$.pipe(exhaustMap(() => timer(CONGESTION_POLL_MS, scheduler))).subscribe(() => queueMicrotask(resume)),
  );
  heard$.next();

  return {
    messages,
    receipts,
    received,
    end,
    fail,
    hasEnded: () => life.closed,
    report: (reports) => !isCongested() && (send(reports), true),
    sendEphemeral: (message) => (isCongested() ? undefined : send([{ type: 'ephemeral-message', message }])),
  };
}
