import { memoryStorage } from '../../src/relay/attachments/memory.js';
import { createRelayCore } from '../../src/relay/core.js';
import { uncertain, unavailable } from '../../src/relay/storage/failures.js';
import type { RelayStorage } from '../../src/relay/storage/port.js';
import { openSqliteStorage } from '../../src/relay/storage/sqlite.js';
import type { Run } from '../../src/testing/run.js';
import type { RelayProcess } from '../../src/testing/world/endpoint.js';
import { SILENT } from '../../src/testing/world/relay-host.js';
import type { Bug } from './planted-bugs.js';

/** What becomes of the Relay's next write: it dies before the commit or after it, or cannot tell how it went. */
export type Mishap = 'dies-unflushed' | 'dies-flushed' | 'uncertain';

/** The real Relay, one life after another, on a database that can fill up and lose power. */
export function relayProcess(run: Run, bug: Bug) {
  const database = openSqliteStorage(':memory:');
  const parts = memoryStorage();
  let current: RelayProcess | undefined;

  const storage: RelayStorage = {
    ...database,
    async write(work) {
      const { mishap, isFull } = relay;
      relay.mishap = undefined;
      const result = await database.write(async (tx) => {
        const result = await work(bug.relayTransaction?.(tx) ?? tx);
        if (mishap === 'dies-unflushed') relay.crash();
        if (mishap === 'dies-unflushed' || isFull) throw unavailable();
        return result;
      });
      if (mishap === 'dies-flushed') relay.crash();
      if (mishap === 'uncertain') throw uncertain(undefined);
      return result;
    },
  };

  const relay = {
    database,
    isFull: false,
    settings: {},
    mishap: undefined as Mishap | undefined,
    current: () => current,
    /** Does nothing while it runs. It starts on a sound disk, as a supervisor would go on trying until it did. */
    async start() {
      if (current) return;
      const { isFull } = relay;
      Object.assign(relay, { isFull: false, mishap: undefined });
      const machine = run.machine('the Relay');
      const core = await createRelayCore({
        storage,
        parts: { ...parts, put: (...args) => (relay.isFull ? Promise.reject(new Error('full')) : parts.put(...args)) },
        runtime: machine,
        settings: { logger: SILENT, ...relay.settings },
      });
      current = { core, machine, connections: new Set() };
      relay.isFull = isFull;
    },
    crash() {
      const dying = current;
      current = undefined;
      dying?.machine.kill();
      dying?.connections.forEach((connection) => connection.cut());
      void dying?.core.close();
    },
    async stop() {
      const leaving = current;
      current = undefined;
      relay.mishap = undefined;
      await leaving?.core.close();
      await run.advance(0);
      leaving?.connections.forEach((connection) => connection.cut());
    },
    /** A transport for a client of the bare wire, which no fault of the network touches. */
    call(method, path, body, token) {
      const running = current;
      const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
      return new Promise((resolve, reject) => {
        if (!running) return reject(new Error('The Relay is down'));
        const connection = { cut: () => reject(new Error('The Relay went down')) };
        running.connections.add(connection);
        void running.core
          .handle({ method, path, headers, address: '127.0.0.1', readBody: async () => body })
          .then(resolve)
          .finally(() => running.connections.delete(connection));
      });
    },
    /** The messages and receipts that it holds for a device, less those that `damage` has spoilt. */
    async backlog({ accountId, deviceId }) {
      const mailbox = '(SELECT mailbox FROM devices WHERE account_id = ? AND device_id = ?)';
      const count = async (rows: string) =>
        (await database.all<any>(`SELECT COUNT(*) AS n FROM ${rows} mailbox = ${mailbox}`, accountId, deviceId))[0].n;
      return (await count('messages WHERE checksum >= 0 AND')) + (await count('receipts WHERE'));
    },
    /** Spoils the newest message of a device, and gives its row if there was one. */
    async damage({ accountId, deviceId }) {
      const statement = `UPDATE messages SET checksum = -1 WHERE rowid = (
        SELECT messages.rowid FROM messages JOIN devices USING (mailbox)
        WHERE account_id = ? AND device_id = ? ORDER BY position DESC LIMIT 1) RETURNING head`;
      return (await database.write((tx) => tx.all<{ head: string }>(statement, accountId, deviceId)))[0];
    },
  };
  run.cleanUps.push(relay.stop, database.close);
  return relay;
}
