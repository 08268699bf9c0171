import type { Fact, PageSummary } from './facts.js';
import { startsOrStops } from './wait.js';

/**
 * A run of pulls that follow one another with no wait.
 *
 * A failed-work pull interrupts it, and takes it back to the head. From there it follows the cursors again, and so
 * retries all that failed. If it is interrupted again before it has caught up, it skips from the head page to where it
 * had been. So it gains at least a page for every two interruptions, however much keeps failing.
 */
export interface Chain {
  /** Where the current or next pull starts. */
  readonly cursor?: string;
  /** How many messages before `cursor` are still in the Relay: failed, deferred or not served. */
  readonly unacknowledged: number;
  /** The last page had only failed entries. The next one goes before a failed-work pull. */
  readonly afterFailedEntries?: boolean;
  /** The furthest point that it reached, until it has passed that again. */
  readonly furthest?: {
    readonly cursor: string;
    /** How many messages lie between the two cursors. Cursors are opaque, so this is how they are compared. */
    readonly distance: number;
    /** It was interrupted again while catching up, so the pull after the head page starts at this cursor. */
    readonly skipTo: boolean;
  };
}

/** Durable frames are being dropped. */
export interface Overflow {
  /** Some were dropped after the last pull began, so it may not cover them. */
  readonly missed: boolean;
  readonly anyReceipts: boolean;
}

/** Another pull follows a page at once if more may wait, and the page removed work or gave a new cursor. */
export function pullAfter(page: PageSummary, removedWork: boolean): { readonly cursor?: string } | undefined {
  const newCursor = page.nextCursor !== undefined && page.nextCursor !== page.cursor;
  const moreMayWait = page.full || page.retainedWork === true || page.onlyFailedEntries;
  return moreMayWait && (removedWork || newCursor) ? { cursor: page.nextCursor ?? page.cursor } : undefined;
}

/** Whether a head pull would take the chain back from a point that it has reached. */
export function hasLeftHead(state: Chain | undefined): boolean {
  return state?.cursor !== undefined || state?.furthest !== undefined;
}

export function chain(state: Chain | undefined, fact: Fact): Chain | undefined {
  if (fact.type === 'pullStarted') {
    if (fact.cursor !== undefined) return state;
    return { unacknowledged: 0, furthest: state && furthestFromHead(state) };
  }
  if (fact.type === 'pageAcknowledged') return state && afterPage(state, fact);
  if (fact.type === 'pullFailed' || fact.type === 'ackLost' || startsOrStops(fact)) return undefined;
  return state;
}

function furthestFromHead({ cursor, unacknowledged, furthest }: Chain): Chain['furthest'] {
  if (furthest) return { cursor: furthest.cursor, distance: unacknowledged + furthest.distance, skipTo: true };
  return cursor === undefined ? undefined : { cursor, distance: unacknowledged, skipTo: false };
}

function afterPage(state: Chain, fact: Extract<Fact, { type: 'pageAcknowledged' }>): Chain | undefined {
  const { page, removedWork, acknowledgedMessages } = fact;
  const next = pullAfter(page, removedWork);
  const unacknowledged = state.unacknowledged + page.listed - acknowledgedMessages;
  const furthest =
    state.furthest && page.listed <= state.furthest.distance && page.retainedWork !== false
      ? { ...state.furthest, distance: state.furthest.distance - page.listed }
      : undefined;

  if (furthest && (furthest.skipTo || !next))
    return { cursor: furthest.cursor, unacknowledged: unacknowledged + furthest.distance };
  return next && { cursor: next.cursor, unacknowledged, afterFailedEntries: page.onlyFailedEntries, furthest };
}

/** An overflow lasts until a chain ends with no frame dropped since its last pull began. */
export function overflow(state: Overflow | undefined, fact: Fact, nextChain: Chain | undefined): Overflow | undefined {
  if (fact.type === 'framesDropped') return { missed: true, anyReceipts: state?.anyReceipts || fact.receipts > 0 };
  if (!state || startsOrStops(fact)) return undefined;
  if (fact.type === 'pullStarted') return { ...state, missed: false };
  const chainEnded = fact.type === 'pageAcknowledged' && !nextChain;
  return chainEnded && !state.missed ? undefined : state;
}
