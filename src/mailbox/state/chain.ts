import type { Fact, PageSummary } from './facts.js';
import { changesMode } from './wait.js';

/** A run of pulls that follow one another with no wait. `cursor` is where the current or next one starts. */
export type Chain = { readonly cursor?: string } | undefined;

/** Durable frames are being dropped. */
export interface Overflow {
  /** Some were dropped after the last pull began, so it may not cover them. */
  readonly missed: boolean;
  readonly anyReceipts: boolean;
}

/** How a chain goes on after a page, if it does (P2, P3, P8, P9). */
export function chainAfter(page: PageSummary, removedWork: boolean): Chain {
  const newCursor = page.nextCursor !== undefined && page.nextCursor !== page.cursor;
  const moreMayWait = page.full || page.retainedWork === true || page.onlyFailedEntries;
  return moreMayWait && (removedWork || newCursor) ? { cursor: page.nextCursor ?? page.cursor } : undefined;
}

export function chain(state: Chain, fact: Fact): Chain {
  if (fact.type === 'pullStarted') return { cursor: fact.cursor };
  if (fact.type === 'pageAcknowledged') return chainAfter(fact.page, fact.removedWork);
  if (fact.type === 'pullFailed' || fact.type === 'ackLost' || changesMode(fact)) return undefined;
  return state;
}

/** B2. */
export function overflow(state: Overflow | undefined, fact: Fact): Overflow | undefined {
  if (fact.type === 'framesDropped') return { missed: true, anyReceipts: state?.anyReceipts || fact.receipts > 0 };
  if (!state || changesMode(fact)) return undefined;
  if (fact.type === 'pullStarted') return { ...state, missed: false };
  const chainEnded = fact.type === 'pageAcknowledged' && !chainAfter(fact.page, fact.removedWork);
  return chainEnded && !state.missed ? undefined : state;
}
