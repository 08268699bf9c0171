// What runs beside the page: a Relay, the Echo bot, and a server for static files. No person's client runs here.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { startRelay } from 'sealstream/relay';
import { startEcho } from './echo.js';
import { relayPort, webPort } from './ports.js';
import { serveFiles } from './web-server.js';

const { DATA = fileURLToPath(new URL('../.data', import.meta.url)) } = process.env;
const origins = ['localhost', '127.0.0.1'].map((host) => new URL(`http://${host}:${webPort}`).origin);

mkdirSync(DATA, { recursive: true });
const relay = await startRelay({ port: relayPort, database: join(DATA, 'relay.db'), corsOrigins: origins });
const echo = await startEcho(relay, join(DATA, 'echo'));
// Last, so that a page which loads finds all the rest running.
const web = await serveFiles(webPort, relay.url);

async function shutDown() {
  web.close().closeAllConnections();
  await echo.close();
  await relay.close();
}
process.once('SIGINT', shutDown).once('SIGTERM', shutDown);
console.log(`Open ${origins[0]} and pick a name. To be a second person, open ${origins[1]} or another browser.`);
