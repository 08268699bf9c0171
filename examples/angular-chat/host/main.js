// A Relay, the clients of two people and a bot, and the web server, in one process. In a real app, each person's client
// runs on their own machine, with a key for its store.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createClient, sqliteStore } from 'sealstream';
import { exposeClientOnSocket } from 'sealstream/bridge';
import { startRelay } from 'sealstream/relay';
import { burst, echo } from './bot.js';
import { networkSwitch } from './network-switch.js';
import { webServer } from './web-server.js';

const PEOPLE = ['alice', 'bob'];
const BOT = 'echo';
const { PORT = '4200', DATA = fileURLToPath(new URL('../.data', import.meta.url)) } = process.env;

mkdirSync(DATA, { recursive: true });
const open = (account, relayUrl) =>
  createClient({ account, relayUrl, store: sqliteStore(join(DATA, `${account}.db`)) });

const people = new Map();
const web = await webServer(Number(PORT), (account) => people.get(account)?.actions);
const relay = await startRelay({ port: 0, database: join(DATA, 'relay.db') });
const bot = await open(BOT, relay.url);
echo(bot).subscribe();

for (const account of PEOPLE) {
  const network = await networkSwitch(relay.url);
  const client = await open(account, network.url);
  const bridge = await exposeClientOnSocket(client, { origins: web.origins });
  const contacts = [...PEOPLE, BOT].filter((other) => other !== account);
  const actions = {
    session: () => ({ url: bridge.url, secret: bridge.secret, contacts, online: network.isOnline() }),
    connect: () => network.set(true),
    disconnect: () => network.set(false),
    burst: () => burst(bot, account),
  };
  people.set(account, { network, client, bridge, actions });
}

const { groups } = people.get('alice').client;
if ((await groups.list()).length === 0) await groups.create({ title: 'Weekend hike', members: ['bob', BOT] });

for (const account of PEOPLE) console.log(`Chat as ${account}: ${web.origins[0]}/?as=${account}`);

async function shutDown() {
  web.close();
  for (const { bridge, client, network } of people.values()) {
    await bridge.close();
    await client.close();
    network.close();
  }
  await bot.close();
  await relay.close();
}
process.once('SIGINT', shutDown).once('SIGTERM', shutDown);
