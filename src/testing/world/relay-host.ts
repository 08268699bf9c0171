import type { Logger } from '../../core/logger.js';
import { memoryStorage } from '../../relay/attachments/memory.js';
import { createRelayCore } from '../../relay/core.js';
import { shuttingDown } from '../../relay/responses.js';
import type { RelaySettings } from '../../relay/settings.js';
import { openSqliteStorage } from '../../relay/storage/sqlite.js';
import { durationMs } from '../duration.js';
import type { Run } from '../run.js';
import type { World, WorldOptions } from './api.js';
import type { RelayProcess } from './endpoint.js';

export const SILENT: Logger = { warn: () => undefined, error: () => undefined };

export interface RelayHost {
  /** Undefined while the Relay is down. */
  readonly current: () => RelayProcess | undefined;
  readonly start: () => Promise<void>;
  readonly restart: World['restartRelay'];
  readonly accounts: World['accounts'];
  readonly close: () => Promise<void>;
}

/** Runs one Relay after another on one database. */
export function hostRelay(run: Run, { database = ':memory:', ...first }: WorldOptions['relay'] = {}): RelayHost {
  const storage = openSqliteStorage(database);
  const parts = memoryStorage();
  let settings: RelaySettings = { logger: SILENT, ...first };
  let current: RelayProcess | undefined;
  let restarts = 0;
  const crashed = new WeakSet<object>();

  async function start(): Promise<void> {
    const machine = run.machine('the Relay');
    // A dead Relay commits nothing more, not even that its sockets have gone.
    const write: typeof storage.write = (work) =>
      crashed.has(machine) ? Promise.reject(shuttingDown()) : storage.write(work);
    current = {
      core: await createRelayCore({ storage: { ...storage, write }, parts, runtime: machine, settings }),
      machine,
      connections: new Set(),
    };
  }

  async function stop(crash: boolean): Promise<void> {
    const relay = current;
    if (!relay) return;
    current = undefined;
    if (crash) {
      crashed.add(relay.machine);
      relay.machine.kill();
    } else await relay.core.close().then(() => run.advance(0));
    relay.connections.forEach((connection) => connection.cut());
    // This only stops the dead Relay from listening to the storage: its sockets are cut already.
    if (crash) void relay.core.close();
  }

  const asOperator = (action: keyof World['accounts']) => async (account: string) => {
    if (!current) throw shuttingDown();
    await current.core.accounts[action](account);
  };

  return {
    accounts: {
      suspend: asOperator('suspend'),
      resume: asOperator('resume'),
      remove: asOperator('remove'),
      freeName: asOperator('freeName'),
    },
    current: () => current,
    start,
    async restart({ downFor = 0, crash = false, settings: changes } = {}) {
      const downMs = durationMs(downFor);
      const restart = ++restarts;
      settings = { ...settings, ...changes };
      await stop(crash);
      await run.advance(downMs);
      if (restart === restarts) await start();
    },
    async close() {
      restarts++;
      await stop(false);
      await storage.close();
    },
  };
}
