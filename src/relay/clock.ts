import { filter, mergeMap, type Observable, tap } from 'rxjs';
import { DAY_MS, HOUR_MS, SECOND_MS } from '../core/durations.js';
import type { Runtime } from '../core/runtime.js';
import type { RelayStorage, Transaction } from './storage/port.js';

/** A shorter step of the wall clock is believed. Clients seal only under a certificate that has this long left. */
const BELIEVED_STEP_MS = DAY_MS;
/** Clients read the Relay's date hourly, so by now they have certificates that fit a new one. */
const DOUBT_MS = 6 * HOUR_MS;

/** The Relay's time, for the uses in which a wrong wall clock would lose mail. */
export interface Clock {
  /**
   * What stored mail ages by. It starts at the date of the first start and counts elapsed time, across restarts, so no
   * setting of the wall clock moves it.
   */
  runningTime(): number;
  /** The wall clock, except that a jump ahead counts only once it has lasted a while. */
  cautiousDate(): number;
  /** Saves the running time for the next start, and tells it to the other nodes. */
  save(): Promise<void>;
  /** Saves if the wall clock was set back since, so that its correction counts as a jump ahead even after a crash. */
  saveIfSetBack(): Promise<void>;
  /** While this is subscribed to, the running time keeps up with the node that is furthest ahead. */
  readonly inStep$: Observable<unknown>;
}

interface Reading {
  readonly runningTime: number;
  readonly wallTime: number;
}

/** The last date that was believed, and the running time then. It is stored, so that no restart ends a doubt early. */
interface Belief {
  readonly believedDate: number;
  readonly believedAt: number;
}

const SAVED = `SELECT running_time AS "runningTime", wall_time AS "wallTime", believed_date AS "believedDate",
  believed_at AS "believedAt" FROM relay WHERE wall_time IS NOT NULL`;
const SAVE = `UPDATE relay SET running_time = CASE WHEN running_time > ? THEN running_time ELSE ? END, wall_time = ?,
  believed_date = ?, believed_at = ? RETURNING running_time AS "runningTime"`;

async function save(tx: Transaction, { runningTime, wallTime }: Reading, belief: Belief): Promise<number> {
  const [saved] = await tx.all<Reading>(
    SAVE,
    runningTime,
    runningTime,
    wallTime,
    belief.believedDate,
    belief.believedAt,
  );
  return saved?.runningTime ?? runningTime;
}

const believing = ({ runningTime, wallTime }: Reading): Belief => ({ believedDate: wallTime, believedAt: runningTime });
const dateBy = ({ believedDate, believedAt }: Belief, runningTime: number): number =>
  believedDate + runningTime - believedAt;

function reconsidered(belief: Belief, now: Reading): Belief {
  const hasJumpedAhead = now.wallTime - dateBy(belief, now.runningTime) >= BELIEVED_STEP_MS;
  return hasJumpedAhead && now.runningTime - belief.believedAt < DOUBT_MS ? belief : believing(now);
}

/** Gives the running time and the belief to go on from. */
async function resume(tx: Transaction, wallTime: number): Promise<{ runningTime: number; belief: Belief }> {
  await tx.lock('SELECT id FROM relay');
  const first = { runningTime: wallTime, wallTime };
  const [last = { ...first, ...believing(first) }] = await tx.all<Reading & Belief>(SAVED);
  const downMs = Math.max(0, wallTime - last.wallTime);
  // A long outage looks the same as a wrong date. Mail is kept through it, unless its sender gave it a deadline.
  const isBelieved = downMs < BELIEVED_STEP_MS;
  if (!isBelieved) await tx.all('UPDATE messages SET deliver_by = deliver_by - ? WHERE deliver_by IS NOT NULL', downMs);
  const now = { runningTime: last.runningTime + (isBelieved ? downMs : 0), wallTime };
  const belief = reconsidered(last, now);
  return { runningTime: await save(tx, now, belief), belief };
}

export async function startClock(storage: Pick<RelayStorage, 'write' | 'events$'>, runtime: Runtime): Promise<Clock> {
  const { scheduler } = runtime;
  const wallNow = (): number => Math.floor(runtime.wallNow());
  const resumed = await storage.write((tx) => resume(tx, wallNow()));
  let { belief } = resumed;
  let offsetMs = resumed.runningTime - scheduler.now();
  let saves = 0;
  /** How far the wall clock was ahead of the monotonic one at the last save. */
  let savedLeadMs = wallNow() - scheduler.now();
  const runningTime = (): number => Math.floor(scheduler.now() + offsetMs);

  function read(): Reading {
    const now = { runningTime: runningTime(), wallTime: wallNow() };
    belief = reconsidered(belief, now);
    return now;
  }

  function cautiousDate(): number {
    const now = read();
    return dateBy(belief, now.runningTime);
  }

  async function saveAndTell(): Promise<void> {
    savedLeadMs = await storage.write(async (tx) => {
      const now = read();
      await save(tx, now, belief);
      tx.publish({ type: 'clockSaved', runningTime: now.runningTime, isFirst: saves++ === 0 });
      return now.wallTime - scheduler.now();
    });
  }

  async function saveIfSetBack(): Promise<void> {
    if (savedLeadMs - (wallNow() - scheduler.now()) >= BELIEVED_STEP_MS) await saveAndTell();
  }

  const inStep$ = storage.events$.pipe(
    filter((event) => event.type === 'clockSaved'),
    tap((other) => (offsetMs = Math.max(offsetMs, other.runningTime - scheduler.now()))),
    // A node that has started behind would otherwise stay so until the next sweep of another.
    filter((other) => other.isFirst && runningTime() - other.runningTime > SECOND_MS),
    mergeMap(() => saveAndTell().catch(() => undefined)),
  );
  return {
    runningTime,
    cautiousDate,
    save: saveAndTell,
    saveIfSetBack,
    inStep$,
  };
}
