import { type Observable, Subject } from 'rxjs';
import { randomBelow } from '../protocol/random.js';
import type { HistoryChanges } from '../store/conversations.js';
import type { Moment } from '../store/sends.js';
import type { Sql } from '../store/sql.js';
import { type Tables, tablesOf } from '../store/tables.js';
import { type AfterCommit, transactions } from '../store/transactions.js';
import type { Clock } from './clock.js';

/** One write to the store. It is all-or-nothing. */
export interface Tx extends Tables {
  readonly now: number;
  /** The date for rows that are purged by age. */
  readonly stamp: number;
  /** What ages count from. */
  readonly moment: Moment;
  readonly afterCommit: AfterCommit;
}

export interface ClientStore {
  /** Shows only what is committed. */
  readonly read: () => Tables;
  /** Runs `work`, which must not be async, in a later turn. Resolves once it is on disk. */
  readonly write: <T>(work: (tx: Tx) => T) => Promise<T>;
  /** A number that this device has never used. Later ones are higher. The next write records it as used. */
  readonly nextSerial: () => number;
  readonly committed$: Observable<void>;
  /** Emits for each write that changed the history, before `committed$` does for its commit. */
  readonly historyChanged$: Observable<HistoryChanges>;
}

const SERIALS_PER_MS = 1000;
const MAX_SERIAL_FROM_CLOCK = 2 ** 52;
const RESTART_JUMP = 2 ** 20;

export function clientStore(sql: Sql, clock: Clock, nextTurn: () => Promise<void>): ClientStore {
  const { write, committed$ } = transactions(sql, nextTurn);
  const historyChanged$ = new Subject<HistoryChanges>();
  // Serials follow the clock and jump at each start, so a store restored from a backup does not repeat them, and
  // the gap between two does not count the messages in between.
  let lastSerial = (tablesOf(sql).settings.get('lastSerial') ?? 0) + randomBelow(RESTART_JUMP);
  let recordedSerial = lastSerial;

  function recordSerial({ settings, afterCommit }: Tx, serial: number): void {
    settings.set('lastSerial', serial);
    afterCommit(() => (recordedSerial = serial));
  }

  return {
    committed$,
    historyChanged$,
    read: () => tablesOf(sql),
    nextSerial: () =>
      (lastSerial = Math.max(lastSerial + 1, Math.min(clock.now() * SERIALS_PER_MS, MAX_SERIAL_FROM_CLOCK))),
    write: (work) =>
      write((afterCommit) => {
        const tx = Object.assign(tablesOf(sql), {
          now: clock.now(),
          stamp: clock.stamp(),
          moment: clock.moment(),
          afterCommit,
        });
        const result = work(tx);
        tx.counts.flush();
        tx.words.flush();
        const changes = tx.conversations.flush();
        if (changes.size > 0) afterCommit(() => historyChanged$.next(changes));
        if (lastSerial !== recordedSerial) recordSerial(tx, lastSerial);
        return result;
      }),
  };
}
