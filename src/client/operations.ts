import { randomInt } from 'node:crypto';
import type { LocalDevice } from '../crypto/local-device.js';
import { SenderKeys } from '../crypto/sender-keys.js';
import { Sessions } from '../crypto/sessions.js';
import type { Sql } from '../store/sql.js';
import { tablesOf } from '../store/tables.js';
import type { Transactions } from '../store/transactions.js';
import type { Clock } from './clock.js';
import type { Context } from './context.js';

const SERIALS_PER_MS = 1000;
const MAX_SERIAL_FROM_CLOCK = 2 ** 52;
const RESTART_JUMP = 2 ** 20;

/** Gives each store operation its tables and its sessions, and writes the sessions back when it ends. */
export function operations(
  sql: Sql,
  transactions: Transactions,
  local: LocalDevice,
  clock: Clock,
): Context['transact'] {
  // Serials follow the clock and jump at each start, so a store restored from a backup does not repeat them, and
  // the gap between two does not count the messages in between.
  let lastSerial = (tablesOf(sql).settings.get('lastSerial') ?? 0) + randomInt(RESTART_JUMP);

  return (work) =>
    transactions.run(async (afterCommit) => {
      const tables = tablesOf(sql);
      const now = clock.now();
      const stamp = clock.stamp();
      const serialBefore = lastSerial;
      const sessions = new Sessions(local, tables.keys, new Date(now));
      const result = await work({
        now,
        stamp,
        afterCommit,
        sessions,
        senderKeys: new SenderKeys(local, tables.keys, stamp),
        nextSerial: () =>
          (lastSerial = Math.max(lastSerial + 1, Math.min(now * SERIALS_PER_MS, MAX_SERIAL_FROM_CLOCK))),
        ...tables,
      });
      sessions.flush();
      tables.counts.flush();
      if (lastSerial !== serialBefore) tables.settings.set('lastSerial', lastSerial);
      return result;
    });
}
