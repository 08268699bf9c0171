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
  /** While this is subscribed to, the running time keeps up with the node that is furthest ahead. */
  readonly inStep$: Observable<unknown>;
}

interface Reading {
  readonly runningTime: number;
  readonly wallTime: number;
}

const SAVED = 'SELECT running_time AS "runningTime", wall_time AS "wallTime" FROM relay WHERE wall_time IS NOT NULL';
const SAVE = `UPDATE relay SET running_time = CASE WHEN running_time > ? THEN running_time ELSE ? END, wall_time = ?
  RETURNING running_time AS "runningTime"`;

async function save(tx: Transaction, { runningTime, wallTime }: Reading): Promise<number> {
  const [saved] = await tx.all<Reading>(SAVE, runningTime, runningTime, wallTime);
  return saved?.runningTime ?? runningTime;
}

/** Gives the running time to go on from, and the date on which it was saved. */
async function resume(tx: Transaction, wallTime: number): Promise<Reading> {
  await tx.lock('SELECT id FROM relay');
  const [last = { runningTime: wallTime, wallTime }] = await tx.all<Reading>(SAVED);
  const downMs = Math.max(0, wallTime - last.wallTime);
  // A long outage looks the same as a wrong date. Mail is kept through it, unless its sender gave it a deadline.
  const isBelieved = downMs < BELIEVED_STEP_MS;
  if (!isBelieved) await tx.all('UPDATE messages SET deliver_by = deliver_by - ? WHERE deliver_by IS NOT NULL', downMs);
  const runningTime = await save(tx, { runningTime: last.runningTime + (isBelieved ? downMs : 0), wallTime });
  return { runningTime, wallTime: last.wallTime };
}

function cautiousDate({ scheduler, wallNow }: Runtime, lastDate: number): () => number {
  let believed = { date: lastDate, at: scheduler.now() };
  return () => {
    const [date, at] = [wallNow(), scheduler.now()];
    const expected = believed.date + at - believed.at;
    if (date - expected >= BELIEVED_STEP_MS && at - believed.at < DOUBT_MS) return Math.floor(expected);
    believed = { date, at };
    return Math.floor(date);
  };
}

export async function startClock(storage: Pick<RelayStorage, 'write' | 'events$'>, runtime: Runtime): Promise<Clock> {
  const { scheduler } = runtime;
  const wallNow = (): number => Math.floor(runtime.wallNow());
  const resumed = await storage.write((tx) => resume(tx, wallNow()));
  let offsetMs = resumed.runningTime - scheduler.now();
  let saves = 0;
  const runningTime = (): number => Math.floor(scheduler.now() + offsetMs);

  const saveAndTell = (): Promise<void> =>
    storage.write(async (tx) => {
      const reading = { runningTime: runningTime(), wallTime: wallNow() };
      await save(tx, reading);
      tx.publish({ type: 'clockSaved', runningTime: reading.runningTime, isFirst: saves++ === 0 });
    });

  const inStep$ = storage.events$.pipe(
    filter((event) => event.type === 'clockSaved'),
    tap((other) => (offsetMs = Math.max(offsetMs, other.runningTime - scheduler.now()))),
    // A node that has started behind would otherwise stay so until the next sweep of another.
    filter((other) => other.isFirst && runningTime() - other.runningTime > SECOND_MS),
    mergeMap(() => saveAndTell().catch(() => undefined)),
  );
  return { runningTime, cautiousDate: cautiousDate(runtime, resumed.wallTime), save: saveAndTell, inStep$ };
}
