import type { Stretch } from '../mail/pages.js';

/** Streams one half of a mailbox, messages or receipts, within a window. */
export interface Feed {
  /** More may have been stored. */
  refresh(): void;
  /** Carries on after `isHeld`. */
  resume(): void;
  /** Frees the window up to a position. */
  freeThrough(position: number): void;
  /** The client is at work on all up to a position, so the window is free ahead of the acknowledgment. */
  credit(position: number): void;
  /** Between `credit` and that acknowledgment. */
  isAhead(): boolean;
  /** The last read left more behind. */
  hasBacklog(): boolean;
  /** Nothing is unanswered, and nothing is about to be sent. */
  isIdle(): boolean;
  /** An acknowledgment frame came. Tells whether it freed anything. */
  acknowledged(positions: readonly number[]): boolean;
}

export interface FeedPorts<Item> {
  readonly windowSize: number;
  readonly read: (after: number, limit: number) => Promise<Stretch<Item>>;
  readonly send: (items: readonly Item[], hasMore: boolean) => void;
  readonly isHeld: () => boolean;
  readonly fail: (error: unknown) => void;
}

export function createFeed<Item>({ windowSize, read, send, isHeld, fail }: FeedPorts<Item>): Feed {
  let cursor = 0;
  let unanswered: readonly number[] = [];
  let mayHaveMore = false;
  let hasBacklog = false;
  let isPumping = false;
  let isAhead = false;

  async function pump(): Promise<void> {
    isPumping = true;
    while (mayHaveMore && unanswered.length < windowSize && !isHeld()) {
      // Cleared before the read, so that a commit during it is not missed.
      mayHaveMore = false;
      const { items, positions, end = cursor, hasMore } = await read(cursor, windowSize - unanswered.length);
      mayHaveMore ||= hasMore;
      hasBacklog = hasMore;
      cursor = end;
      unanswered = unanswered.concat(positions);
      if (items.length > 0) send(items, hasMore);
    }
    isPumping = false;
  }

  function resume(): void {
    if (!isPumping) pump().catch(fail);
  }

  function freeThrough(last: number): void {
    unanswered = unanswered.filter((position) => position > last);
    resume();
  }

  return {
    resume,
    freeThrough,
    refresh() {
      mayHaveMore = true;
      resume();
    },
    credit(position) {
      isAhead = true;
      freeThrough(position);
    },
    isAhead: () => isAhead,
    hasBacklog: () => hasBacklog,
    isIdle: () => unanswered.length === 0 && !mayHaveMore && !isPumping,
    // A client works in order, so what it passed over has failed, and what comes later is still in its queue.
    // A frame that names nothing of the window ends a burst that had credit, or that failed as a whole.
    acknowledged(positions) {
      const [oldest] = unanswered;
      const last = Math.max(0, ...positions);
      if (oldest !== undefined) freeThrough(last >= oldest || isAhead ? last : Infinity);
      isAhead = false;
      return oldest !== undefined;
    },
  };
}
