import { FAILED_IDS, FAILED_WORK_GRACE_MS } from '../limits.js';
import type { Fact, PageSummary } from './facts.js';
import { advance, type Wait } from './wait.js';

interface Failure {
  readonly count: number;
  readonly firstAt: number;
  /** The number of the latest head pull when it last failed. What a page lists either succeeds or fails again. */
  readonly lastHeadPull: number;
}

interface HeadPull {
  readonly number: number;
  readonly startedAt: number;
}

type Failures = ReadonlyMap<string, Failure>;

/** What failed and is to be offered again, and the wait before the pull that asks for it. */
export interface FailedWork {
  readonly messages: Failures;
  readonly receipts: Failures;
  /** The latest one. */
  readonly headPull: HeadPull;
  /** The head pull that began the latest chain. One that only interrupted it may be followed by a skip. */
  readonly chainStart: HeadPull;
  /** The step of the next wait. */
  readonly step: number;
  readonly wait?: Wait;
}

export const NO_FAILED_WORK: FailedWork = {
  messages: new Map(),
  receipts: new Map(),
  headPull: { number: 0, startedAt: 0 },
  chainStart: { number: 0, startedAt: 0 },
  step: 1,
};

export function failedCount({ messages, receipts }: FailedWork): number {
  return messages.size + receipts.size;
}

export function failedWork(state: FailedWork, fact: Fact): FailedWork {
  switch (fact.type) {
    case 'batchWorked': {
      const failure = { count: 0, firstAt: fact.at, lastHeadPull: state.headPull.number };
      const messages = remember(forget(state.messages, fact.cleared.messageIds), fact.failed.messageIds, failure);
      const receipts = remember(forget(state.receipts, fact.cleared.receiptIds), fact.failed.receiptIds, failure);
      const anyFailed = fact.failed.messageIds.length + fact.failed.receiptIds.length > 0;
      return { ...state, messages, receipts, wait: anyFailed ? (state.wait ?? { step: state.step }) : state.wait };
    }
    case 'deferredCompleted':
      return { ...state, messages: forget(state.messages, fact.messageIds) };
    case 'pullStarted': {
      if (fact.cursor !== undefined) return state;
      // Any head pull offers the failed work again, so the wait starts afresh after it.
      const headPull = { number: state.headPull.number + 1, startedAt: fact.at };
      const chainStart = fact.interruptsChain ? state.chainStart : headPull;
      return { ...state, headPull, chainStart, step: state.step + (state.wait === 'due' ? 1 : 0), wait: undefined };
    }
    case 'pageWorked': {
      const coveredSince = fact.page.cursor === undefined ? state.headPull : state.chainStart;
      const left = endsMailbox(fact.page) ? forgetGone(state, coveredSince) : state;
      if (failedCount(left) > 0) return { ...left, wait: left.wait ?? { step: left.step } };
      return fact.page.cursor === undefined ? { ...left, step: 1 } : left;
    }
    case 'socketOpened':
      return { ...state, step: 1, wait: failedCount(state) > 0 ? { step: 1 } : undefined };
    default: {
      const wait = advance('failed-work', state.wait, fact);
      return wait === state.wait ? state : { ...state, wait };
    }
  }
}

function endsMailbox(page: PageSummary): boolean {
  return !page.full && page.retainedWork !== true;
}

/** Forgets what no page has listed from the head to the end: it expired, or was acknowledged elsewhere. */
function forgetGone(state: FailedWork, { number, startedAt }: HeadPull): FailedWork {
  const mayRemain = ([, { firstAt, lastHeadPull }]: [string, Failure]): boolean =>
    lastHeadPull >= number || startedAt - firstAt <= FAILED_WORK_GRACE_MS;
  const sweep = (failures: Failures): Failures => new Map([...failures].filter(mayRemain));
  return { ...state, messages: sweep(state.messages), receipts: sweep(state.receipts) };
}

function forget(failures: Failures, ids: readonly string[]): Failures {
  if (failures.size === 0) return failures;
  const left = new Map(failures);
  for (const id of ids) left.delete(id);
  return left;
}

function remember(failures: Failures, ids: readonly string[], fresh: Failure): Failures {
  if (ids.length === 0) return failures;
  const all = new Map(failures);
  for (const id of ids) {
    if (all.size >= FAILED_IDS && !all.has(id)) continue;
    const { count, firstAt } = all.get(id) ?? fresh;
    all.set(id, { count: count + 1, firstAt, lastHeadPull: fresh.lastHeadPull });
  }
  return all;
}
