import { MAX_RETENTION_MS } from '../../src/wire/limits.js';
import { handledIsKept, keptOnce, ownDevicesAgree, updatesAgree } from './history-checkers.js';
import type { History } from './history.js';

/** Reads the history of one device, and yields a line for each breach of its invariant. */
type Checker = (history: History) => Iterable<string>;

const HELD_RECEIPTS = 132;
/** A bare mailbox knows a frame for a repeat unless pages have removed so many more while it was on its way. */
const REMEMBERED_IDS = 2000;
/** In an outage a device may make a burst of requests, a few more for each command, and then one a second. */
const OUTAGE = { burst: 60, perPrompt: 10, everyMs: 1000 };

function* nothingLost(history: History) {
  const owed = new Set<string>();
  const settled = new Set<string>();
  let reported = 0;
  for (const entry of history) {
    if (entry.type === 'accepted') owed.add(entry.id);
    if (entry.type === 'handled' || entry.type === 'withdrawn') settled.add(entry.id);
    if (entry.type === 'reportedLost') reported += entry.count;
  }
  const missing = [...owed].filter((id) => !settled.has(id));
  if (missing.length > reported) yield `never handled ${missing.slice(0, 10)}, and reported ${reported} as lost`;
}

function* noAckBeforeWork(history: History) {
  const ids = new Map<string, string>();
  const done = new Set<string>();
  for (const entry of history) {
    if (entry.type === 'arrived') ids.set(entry.relayId, entry.id);
    if (entry.type === 'handled') done.add(entry.id);
    if (entry.type === 'refused') done.add(entry.id!);
    if (entry.type === 'damaged') done.add(ids.get(entry.relayId)!);
    if (entry.type !== 'acknowledged') continue;
    for (const id of entry.relayIds.map((relayId) => ids.get(relayId))) {
      if (id !== undefined && !done.has(id)) yield `acknowledged ${id} at ${entry.at} ms, before its work was done`;
    }
  }
}

function* noSecondHandOff(history: History) {
  const done = new Set<string>();
  /** Work that has been acknowledged was recorded, so not even a crash may bring it back. */
  const recorded = new Set<string>();
  const removedAt = new Map<string, number>();
  let removals = 0;
  const ids = new Map<string, string>();
  for (const entry of history) {
    if (entry.type === 'arrived') ids.set(entry.relayId, entry.id);
    if (entry.type === 'handled') done.add(entry.id);
    if (entry.type === 'acknowledged') for (const relayId of entry.relayIds) recorded.add(ids.get(relayId)!);
    if (entry.type === 'crashed') for (const id of done) if (entry.forgetsAll || !recorded.has(id)) done.delete(id);
    if (entry.type === 'ackAnswered')
      for (const relayId of entry.relayIds) removedAt.set(ids.get(relayId)!, removals++);
    if (entry.type !== 'offered' || !done.has(entry.id)) continue;
    const isForgotten = removals - (removedAt.get(entry.id) ?? removals) > REMEMBERED_IDS;
    if (!isForgotten) yield `was handed ${entry.id} again at ${entry.at} ms`;
  }
}

function* orderKept(history: History) {
  /** Of each stream, what has not been offered yet and has met no setback, oldest first. */
  const waiting = new Map<string, Set<string>>();
  const withdrawn = new Set(history.flatMap((entry) => (entry.type === 'withdrawn' ? entry.id : [])));
  const offered = new Set(history.flatMap((entry) => (entry.type === 'offered' ? entry.id : [])));
  for (const entry of history) {
    if (entry.type === 'accepted' && offered.has(entry.id) && !withdrawn.has(entry.id)) {
      waiting.set(entry.stream, (waiting.get(entry.stream) ?? new Set<string>()).add(entry.id));
    }
    if (entry.type === 'setback') waiting.forEach((ids) => (entry.id ? ids.delete(entry.id) : ids.clear()));
    if (entry.type !== 'offered') continue;
    for (const ids of waiting.values()) {
      const [oldest] = ids;
      if (ids.delete(entry.id) && oldest !== entry.id)
        yield `was handed ${entry.id} before ${oldest} at ${entry.at} ms`;
    }
  }
}

/** Beside the device's own count: a receipt was held, for certain, from its last arrival until its listener got it. */
function* fewReceiptsHeld(history: History) {
  const arrivals = new Map<string, number>();
  const changes = new Array<number>(history.length).fill(0);
  for (const [place, entry] of history.entries()) {
    if (entry.type === 'receiptsHeld' && entry.count > HELD_RECEIPTS) yield `reported ${entry.count} receipts held`;
    if (entry.type === 'receiptsArrived') for (const id of entry.receiptIds) arrivals.set(id, place);
    if (entry.type !== 'receiptOffered' || !arrivals.has(entry.receiptId)) continue;
    changes[arrivals.get(entry.receiptId)!]++;
    changes[place]--;
    arrivals.delete(entry.receiptId);
  }
  let held = 0;
  const place = changes.findIndex((change) => (held += change) > HELD_RECEIPTS);
  if (place >= 0) yield `held ${held} receipts at ${history[place].at} ms`;
}

function* receiptsFirst(history: History) {
  let offeredInBatch: string[] | undefined;
  for (const entry of history) {
    if (entry.type === 'batchStarted') offeredInBatch = [];
    if (entry.type === 'offered') offeredInBatch?.push(entry.id);
    if (entry.type === 'receiptOffered' && offeredInBatch?.length)
      yield `was handed a receipt after ${offeredInBatch[0]}, in one batch, at ${entry.at} ms`;
  }
}

/** The app's work on an ephemeral message takes no time, so none has a reason to wait. */
function* ephemeralsAtOnce(history: History) {
  const waiting = new Map<string, number>();
  for (const entry of history) {
    if (entry.type === 'ephemeralArrived') waiting.set(entry.relayId, entry.at);
    if (entry.type === 'ephemeralOffered' && waiting.get(entry.relayId) === entry.at) waiting.delete(entry.relayId);
  }
  for (const at of waiting.values()) yield `kept waiting the ephemeral message that arrived at ${at} ms`;
}

function* retryNotPutOff(history: History) {
  let [isDue, afterFailedEntries] = [false, false];
  for (const entry of history) {
    if (entry.type === 'retryDue' || entry.type === 'retryPostponed') isDue = entry.type === 'retryDue';
    if (entry.type === 'pageArrived') afterFailedEntries = entry.onlyFailedEntries;
    if (entry.type !== 'pullStarted') continue;
    if (entry.fromHead) isDue = false;
    if (isDue && !afterFailedEntries) yield `went on with a chain at ${entry.at} ms, with a retry due`;
  }
}

function* oneHttpAck(history: History) {
  let unanswered = 0;
  for (const entry of history) {
    if (entry.type !== 'requested' && entry.type !== 'requestEnded') continue;
    const mustWait = entry.type === 'requested' && ['mailbox/acknowledge', 'mailbox/pull'].includes(entry.route);
    if (mustWait && unanswered > 0) yield `started ${entry.route} at ${entry.at} ms with an acknowledgment in flight`;
    if (entry.route === 'mailbox/acknowledge') unanswered += entry.type === 'requested' ? 1 : -1;
  }
}

function* noKeyUsedTwice(history: History) {
  const uses = new Map<string, string>();
  for (const entry of history) {
    if (entry.type !== 'encrypted') continue;
    if ((uses.get(entry.key) ?? entry.ciphertext) !== entry.ciphertext)
      yield `used a message key again at ${entry.at} ms`;
    uses.set(entry.key, entry.ciphertext);
  }
}

/** A token bucket, so that a storm shows however long the outage around it. */
function* calmInOutage(history: History) {
  let [outages, allowance, lastAt] = [0, OUTAGE.burst, 0];
  for (const entry of history) {
    const { type, at } = entry;
    if (allowance < OUTAGE.burst) allowance = Math.min(OUTAGE.burst, allowance + (at - lastAt) / OUTAGE.everyMs);
    lastAt = at;
    if (type === 'outageBegan') outages++;
    if (type === 'outageEnded' && --outages === 0) allowance = OUTAGE.burst;
    if (type === 'prompted' && outages > 0) allowance += OUTAGE.perPrompt;
    // A page of failed entries alone is rightly followed by one more pull.
    if (type === 'faultReported' && entry.code === 'MESSAGE_UNREADABLE' && outages > 0) allowance++;
    // An upload's probe is two requests where the Relay answers the first, as it does on a full disk.
    if (type === 'requested' && entry.route === 'attachments/create' && outages > 0) allowance++;
    if (type === 'requested' && outages > 0 && --allowance < 0) return yield `made a storm of requests at ${at} ms`;
  }
}

function* nothingAliveAfterStop(history: History) {
  let isStopped = false;
  for (const entry of history) {
    if (entry.type === 'stopped' && entry.alive.length > 0) yield `stopped at ${entry.at} ms, and left ${entry.alive}`;
    if (entry.type === 'stopped' || entry.type === 'resumed') isStopped = entry.type === 'stopped';
    if (isStopped && ['requested', 'offered'].includes(entry.type))
      yield `${entry.type} at ${entry.at} ms, when stopped`;
  }
}

/** Only a restore of the Relay, or its retention, may take a file away. */
function* filesWhole(history: History) {
  const goneAt = history.find(({ type }) => type === 'relayRestored')?.at ?? MAX_RETENTION_MS;
  const outcomes = new Map<string, string>();
  for (const entry of history) {
    if (entry.type === 'fileOwed' && !outcomes.has(entry.id)) outcomes.set(entry.id, 'missing');
    if (entry.type === 'fileRead') outcomes.set(entry.id, entry.outcome);
    if (entry.type !== 'handled') continue;
    const outcome = outcomes.get(entry.id) ?? 'whole';
    if (outcome !== 'whole' && !(outcome === 'ATTACHMENT_EXPIRED' && entry.at >= goneAt))
      yield `handled ${entry.id} at ${entry.at} ms, and its file was ${outcome}`;
  }
}

function* blockedUnseen(history: History) {
  let blocked: readonly string[] = [];
  for (const entry of history) {
    if (entry.type === 'blocking') blocked = entry.accounts;
    if (entry.type === 'offered' && blocked.includes(entry.from!))
      yield `was handed ${entry.id} at ${entry.at} ms, while it blocked ${entry.from}`;
  }
}

function* blocksAgree(history: History) {
  const own = String(history.findLast((entry) => entry.type === 'blocking')?.accounts.toSorted());
  for (const entry of history) {
    if (entry.type === 'siblingBlocks' && String(entry.accounts.toSorted()) !== own)
      yield `blocks [${own}], and another device of its account [${entry.accounts}]`;
  }
}

function* drains(history: History) {
  for (const entry of history) {
    if (entry.type === 'ended' && entry.backlog.length > 0) yield `still has ${entry.backlog.join(', ')}`;
  }
}

export const CHECKERS = {
  nothingLost,
  noAckBeforeWork,
  noSecondHandOff,
  orderKept,
  fewReceiptsHeld,
  receiptsFirst,
  ephemeralsAtOnce,
  retryNotPutOff,
  oneHttpAck,
  noKeyUsedTwice,
  calmInOutage,
  nothingAliveAfterStop,
  filesWhole,
  blockedUnseen,
  blocksAgree,
  handledIsKept,
  keptOnce,
  updatesAgree,
  ownDevicesAgree,
  drains,
} satisfies Record<string, Checker>;

export type Invariant = keyof typeof CHECKERS;

/** The first breach of each invariant on each device. */
export function breachesOf(history: History): { invariant: Invariant; text: string }[] {
  return [...new Set(history.map(({ device }) => device))].flatMap((device) => {
    const own = history.filter((entry) => entry.device === device);
    return Object.entries(CHECKERS).flatMap(([invariant, check]) => {
      const [first] = check(own);
      return first === undefined ? [] : { invariant: invariant as Invariant, text: `${device} ${first}` };
    });
  });
}
