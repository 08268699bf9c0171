import { openClient } from '../../src/client/open-client.js';
import type { ClientOptions } from '../../src/client/options.js';
import { SECOND_MS } from '../../src/core/durations.js';
import { inProcess } from '../../src/platform/node/in-process.js';
import { memoryStore } from '../../src/platform/node/stores.js';
import { openStore } from '../../src/store/store.js';
import { RELAY_URL } from '../../src/testing/responses.js';
import { SILENT } from '../../src/testing/world/relay-host.js';
import { type Cast, rowsOf } from './cast.js';
import { selfOf } from './message-keys.js';
import type { Stage } from './stage.js';

const ONE_TIME_KEYS = 4;

/** Enrols a device in the middle of a run, through its faults. Undefined if it is refused for good. */
export async function enrolNewcomer(
  { run, boot, addHost }: Stage,
  account: string,
  joining: Partial<ClientOptions>,
): Promise<Cast['devices'][number] | undefined> {
  const { machine, network } = boot(addHost(account, 0));
  const options = { relayUrl: RELAY_URL, account, store: memoryStore(), logger: SILENT, autoStart: false, ...joining };
  for (;;) {
    try {
      await (
        await openClient(options, { ...inProcess, runtime: machine, network, oneTimeKeys: ONE_TIME_KEYS })
      ).close();
      break;
    } catch (error: any) {
      if (!error.retryable) return undefined;
      await run.advance(10 * SECOND_MS);
    }
  }
  const sql = openStore(options.store);
  const device = { account, self: selfOf(sql), rows: await rowsOf(sql.all) };
  sql.close();
  return device;
}
