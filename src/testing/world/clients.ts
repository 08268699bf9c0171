import { isObservable } from 'rxjs';
import type { Client, Messenger } from '../../client/api.js';
import { openClient } from '../../client/open-client.js';
import type { ClientOptions } from '../../client/options.js';
import { invalidArgument } from '../../core/errors.js';
import { inProcess } from '../../platform/node/in-process.js';
import { memoryStore } from '../../platform/node/stores.js';
import { type OpenStore, openStore, type Store, storeOver } from '../../store/store.js';
import { accountName } from '../../wire/account-name.js';
import { named } from '../expectations.js';
import { leakChecked } from '../leak-checked.js';
import { RELAY_URL } from '../responses.js';
import type { Run } from '../run.js';
import type { World } from './api.js';
import { type AppCode, appCode } from './app-code.js';
import type { Device, Endpoint, Wires } from './endpoint.js';
import { platformOverrides } from './platform-overrides.js';
import { SILENT } from './relay-host.js';
import { worldRequests } from './requests.js';
import { worldSockets } from './sockets.js';

/** One client, from its creation to its end. */
export interface Life extends Endpoint {
  readonly options: ClientOptions;
  readonly crash: () => void;
  client?: Client;
}

export interface Clients extends Pick<World, 'client' | 'restart'> {
  readonly lives: readonly Life[];
  readonly lifeOf: (client: Client) => Life;
  readonly closeAll: () => Promise<void>;
}

/** Names the client's streams for failures, and lets the harness see its consumer. */
function instrument(client: Client, { watched }: AppCode): void {
  for (const [key, value] of Object.entries(client)) if (isObservable(value)) named(`${client.account}.${key}`, value);
  const consume = client.consume.bind(client);
  client.consume = (handler) => named(`${client.account}.consume()`, consume(watched(handler)));
}

export function createClients(run: Run, wires: Wires): Clients {
  const lives: Life[] = [];
  const devices = new Map<Store, Device>();

  function deviceOf({ store, account }: ClientOptions): Device {
    // Each has an address of its own, from the range kept for documentation, so that the Relay's rates count apart.
    const address = `2001:db8:${(devices.size + 1).toString(16)}::1`;
    if (!devices.has(store)) devices.set(store, { account: accountName(account), address, wallOffsetMs: 0 });
    return devices.get(store)!;
  }

  async function open(options: ClientOptions): Promise<Messenger> {
    const device = deviceOf(options);
    const machine = run.machine(`the client of ${device.account}`);
    const app = appCode(machine, run.real);
    let sql: OpenStore | undefined;
    const crash = (): void => {
      machine.kill();
      app.crashed();
      sql?.close();
    };
    const life: Life = { device, machine, uplink: run.machine('the network'), connections: new Set(), options, crash };
    lives.push(life);
    machine.jumpWallClock(device.wallOffsetMs);

    const hooks = Object.entries(options.hooks ?? {}).map(([name, hook]) => [name, app.watched(hook)] as const);
    const network = leakChecked(run, machine, {
      request: worldRequests(life, wires),
      connect: worldSockets(life, wires),
    });
    const client = await openClient(
      { ...options, hooks: Object.fromEntries(hooks), store: storeOver(() => (sql = openStore(options.store))) },
      { ...inProcess, ...platformOverrides, runtime: machine, network },
    );
    life.client = client;
    device.deviceId = client.deviceId;
    instrument(client, app);
    return client;
  }

  function lifeOf(client: Client): Life {
    const life = client && lives.find((candidate) => candidate.client === client);
    if (!life) throw invalidArgument('Expected a client of this world. Was client() or restart() awaited?');
    return life;
  }

  const close = async ({ machine, client }: Life): Promise<void> => (machine.isAlive() ? client?.close() : undefined);

  return {
    lives,
    lifeOf,
    client: (account, { store = memoryStore(), ...options } = {}) =>
      open({ ...(options.relay ? {} : { relayUrl: RELAY_URL }), logger: SILENT, ...options, account, store }),
    async restart(client, changes) {
      const life = lifeOf(client);
      await close(life);
      return open({ ...life.options, linkCode: undefined, ...changes });
    },
    async closeAll() {
      // One that is still being created has no close() to call.
      for (const life of lives) if (!life.client) life.crash();
      await Promise.all(lives.map(close));
    },
  };
}
