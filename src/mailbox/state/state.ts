import type { ClientFrame } from '../../wire/frames.js';
import type { MailboxWait } from '../contract.js';
import { OWED_IDS } from '../limits.js';
import { type Backoff, failedPull, lostAck } from './backoffs.js';
import { type Chain, chain, type Overflow, overflow } from './chain.js';
import type { Fact, WakeRequest } from './facts.js';
import { type FailedWork, failedWork, NO_FAILED_WORK } from './failed-work.js';
import { advance, startsOrStops, startsHeadPull, type Wait } from './wait.js';

/** What the socket, the queues and the operations are doing. */
interface Activity {
  readonly listening: boolean;
  /** For a final reason, such as a revoked device. */
  readonly stopped: boolean;
  /** Undefined until the first socket has opened or failed to. */
  readonly socket?: { readonly send: (frame: ClientFrame) => void } | 'down';
  readonly queueDepth: number;
  /** Queued and running together, as `batchQueue` counts them. */
  readonly heldReceipts: number;
  readonly ephemeralDepth: number;
  /** A `halted` operation finishes up, and starts nothing new. */
  readonly operation?: 'running' | 'halted';
  readonly request?: 'pull' | 'ack';
  readonly wakes: readonly WakeRequest[];
  /** Completed messages that no socket could acknowledge. */
  readonly pendingAckIds: readonly string[];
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

/** It names every field, so that all states have one shape, which is far quicker to copy. */
export const IDLE: State = {
  socket: undefined,
  operation: undefined,
  request: undefined,
  chain: undefined,
  overflow: undefined,
  recovery: undefined,
  listening: false,
  stopped: false,
  queueDepth: 0,
  heldReceipts: 0,
  ephemeralDepth: 0,
  wakes: [],
  pendingAckIds: [],
  timers: {},
  pullRequested: false,
  failedWork: NO_FAILED_WORK,
  lostAck: { failures: 0 },
  failedPull: { failures: 0 },
};

export function reduce(state: State, fact: Fact): State {
  const nextChain = chain(state.chain, fact);
  const next = Object.assign({ ...state }, activity(state, fact), {
    pullRequested: pullRequested(state.pullRequested, fact),
    chain: nextChain,
    overflow: overflow(state.overflow, fact, nextChain),
    failedWork: failedWork(state.failedWork, fact),
    lostAck: lostAck(state.lostAck, fact),
    failedPull: failedPull(state.failedPull, fact),
  });
  return Object.assign(next, { recovery: recovery(next, fact) });
}

export function openSocket({ socket }: State): Exclude<State['socket'], 'down'> {
  return socket === 'down' ? undefined : socket;
}

function activity(state: Activity, fact: Fact): Partial<Activity> {
  switch (fact.type) {
    case 'listened':
      return { socket: undefined, listening: true, stopped: false };
    case 'quiesced':
      return { listening: false, operation: state.operation && 'halted' };
    case 'stopped':
      return { socket: undefined, stopped: true, timers: { ...state.timers, reconnect: undefined } };
    case 'socketOpened':
      return { socket: { send: fact.send } };
    case 'socketLost':
      return { socket: 'down' };
    case 'queueChanged':
      return { queueDepth: fact.depth, heldReceipts: fact.heldReceipts };
    case 'ephemeralsChanged':
      return { ephemeralDepth: fact.depth };
    case 'operationStarted':
      return { operation: 'running' };
    case 'operationEnded':
      return { operation: undefined };
    case 'requestChanged':
      return { request: fact.request };
    case 'wakeRequested':
      return { wakes: [...state.wakes, fact.wake] };
    case 'wakeDequeued':
      return { wakes: state.wakes.filter((wake) => wake !== fact.wake) };
    case 'deferredCompleted':
      if (fact.acknowledged || !state.listening) return {};
      return { pendingAckIds: state.pendingAckIds.concat(fact.messageIds).slice(0, OWED_IDS) };
    case 'pendingAcksTaken':
      return { pendingAckIds: [] };
    case 'timerChanged':
      return { timers: { ...state.timers, [fact.kind]: fact.durationMs } };
    default:
      return {};
  }
}

/** A requested pull must offer all the mail again. One that interrupts a chain does not count, as it may skip pages. */
function pullRequested(requested: boolean, fact: Fact): boolean {
  if (fact.type === 'pullStarted') return requested && (!startsHeadPull(fact) || fact.interruptsChain);
  return fact.type === 'pullRequested' || (requested && !startsOrStops(fact));
}

/** While the socket is down, a pull is always scheduled. This wait runs unless something else will cause one. */
function recovery(state: State, fact: Fact): Wait {
  if (state.socket !== 'down') return undefined;
  const pullFollows = state.chain ?? state.failedPull.wait ?? state.lostAck.wait;
  return advance('recovery', state.recovery, fact) ?? (pullFollows ? undefined : { step: 1 });
}
