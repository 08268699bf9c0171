import type { ClientFrame } from '../../wire/frames.js';
import type { MailboxWait } from '../contract.js';
import { OWED_IDS } from '../limits.js';
import { type Backoff, failedPull, lostAck } from './backoffs.js';
import { type Chain, chain, type Overflow, overflow } from './chain.js';
import type { Fact, Wake } from './facts.js';
import { type FailedWork, failedWork, NO_FAILED_WORK } from './failed-work.js';
import { advance, changesMode, startsHeadPull, type Wait } from './wait.js';

/** What the socket, the queues and the lane are doing. */
interface Activity {
  readonly listening: boolean;
  /** For a final reason (C7). */
  readonly stopped: boolean;
  /** Undefined until the first socket has opened or failed to. */
  readonly socket?: { readonly send: (frame: ClientFrame) => void } | 'down';
  readonly queueDepth: number;
  readonly queuedReceipts: number;
  readonly ephemeralDepth: number;
  /** Ephemeral messages have waited through a batch, so they go before the next. */
  readonly ephemeralsFirst: boolean;
  /** A `halted` job finishes up, and starts nothing new. */
  readonly job?: 'running' | 'halted';
  readonly request?: 'pull' | 'ack';
  readonly batchRunning: boolean;
  readonly batchReceipts: number;
  readonly wakes: readonly Wake[];
  /** Completed messages that no socket could acknowledge. */
  readonly owedIds: readonly string[];
  /** The length of each wait whose timer runs. */
  readonly timers: Readonly<Partial<Record<MailboxWait['kind'], number>>>;
}

/** The reasons for a pull, and those against one. */
interface Schedule {
  readonly pullRequested: boolean;
  readonly chain?: Chain;
  readonly overflow?: Overflow;
  readonly failedWork: FailedWork;
  readonly lostAck: Backoff;
  readonly failedPull: Backoff;
  readonly recovery?: Wait;
}

export type State = Activity & Schedule;

const NO_SOCKET = { socket: undefined, queueDepth: 0, queuedReceipts: 0, ephemeralDepth: 0 };

export const IDLE: State = {
  ...NO_SOCKET,
  listening: false,
  stopped: false,
  ephemeralsFirst: false,
  batchRunning: false,
  batchReceipts: 0,
  wakes: [],
  owedIds: [],
  timers: {},
  pullRequested: false,
  failedWork: NO_FAILED_WORK,
  lostAck: { failures: 0 },
  failedPull: { failures: 0 },
};

export function reduce(state: State, fact: Fact): State {
  const next = {
    ...state,
    ...activity(state, fact),
    pullRequested: pullRequested(state.pullRequested, fact),
    chain: chain(state.chain, fact),
    overflow: overflow(state.overflow, fact),
    failedWork: failedWork(state.failedWork, fact),
    lostAck: lostAck(state.lostAck, fact),
    failedPull: failedPull(state.failedPull, fact),
  };
  return { ...next, recovery: recovery(next, fact) };
}

export function openSocket({ socket }: State): Exclude<State['socket'], 'down'> {
  return socket === 'down' ? undefined : socket;
}

function activity(state: Activity, fact: Fact): Partial<Activity> {
  switch (fact.type) {
    case 'listened':
      return { ...NO_SOCKET, listening: true, stopped: false };
    case 'quiesced':
      return { listening: false, job: state.job && 'halted' };
    case 'stopped':
      return { ...NO_SOCKET, stopped: true, timers: { ...state.timers, reconnect: undefined } };
    case 'socketOpened':
      return { socket: { send: fact.send } };
    case 'socketLost':
      return { socket: 'down' };
    case 'queueChanged':
      return { queueDepth: fact.depth, queuedReceipts: fact.receipts };
    case 'ephemeralsChanged':
      return { ephemeralDepth: fact.depth, ephemeralsFirst: state.ephemeralsFirst && fact.depth > 0 };
    case 'jobStarted':
      return { job: 'running' };
    case 'jobEnded':
      return { job: undefined };
    case 'batchStarted':
      return { batchRunning: true, batchReceipts: fact.receipts };
    case 'batchWorked':
      return { batchRunning: false, batchReceipts: 0, ephemeralsFirst: state.ephemeralDepth > 0 };
    case 'requestChanged':
      return { request: fact.request };
    case 'wakeRequested':
      return { wakes: [...state.wakes, fact.wake] };
    case 'wakeLeftLine':
      return { wakes: state.wakes.filter((wake) => wake !== fact.wake) };
    case 'deferredCompleted':
      if (fact.acknowledged || !state.listening) return {};
      return { owedIds: state.owedIds.concat(fact.messageIds).slice(0, OWED_IDS) };
    case 'owedTaken':
      return { owedIds: [] };
    case 'timerChanged':
      return { timers: { ...state.timers, [fact.kind]: fact.durationMs } };
    default:
      return {};
  }
}

function pullRequested(requested: boolean, fact: Fact): boolean {
  return fact.type === 'pullRequested' || (requested && !startsHeadPull(fact) && !changesMode(fact));
}

/** C4: while the socket is down, a pull is always on its way. This wait runs unless something else brings one. */
function recovery(state: State, fact: Fact): Wait {
  if (state.socket !== 'down') return undefined;
  const pullFollows = state.chain ?? state.failedPull.wait ?? state.lostAck.wait;
  return advance('recovery', state.recovery, fact) ?? (pullFollows ? undefined : { step: 1 });
}
