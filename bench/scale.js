// npm run bench:scale -- [sockets] [presence] [postgres] [groups] [start]
// Figures with no baseline. `postgres` needs BENCH_POSTGRES_URL, the URL of an empty database.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { firstValueFrom, lastValueFrom, Subject, take } from 'rxjs';
import { createClient, memoryStore } from 'sealstream';
import { hostedMailbox, subscribeMailbox } from 'sealstream/mailbox';
import { Agent, fetch } from 'undici';
import { WebSocket } from 'ws';
import { body, openClient } from './clients.js';
import { mailboxRates } from './mailbox.js';
import { median, medianMs, outstanding } from './measure.js';
import { inFolder, startRelayProcess, withRelay } from './processes.js';
import { postBurst, wireDevice } from './wire-device.js';

const SOCKETS = 10_000;
const WATCHES = 20;
const ms = (value) => `${Number(value.toPrecision(3))} ms`;
const perSecond = (value) => `${Number(value.toPrecision(3)).toLocaleString('en-US')}/s`;

// The devices share their HTTP connections. With one each, the processes would run out of file descriptors.
const dispatcher = new Agent({ connections: 64 });
const pooledFetch = (url, init) => fetch(url, { ...init, dispatcher });

async function metric(url, name) {
  const text = await (await fetch(`${url}/metrics`)).text();
  return Number(new RegExp(`^${name} (\\S+)`, 'm').exec(text)[1]);
}

async function untilConnected(url, count) {
  while ((await metric(url, 'sealstream_sockets')) < count) await sleep(50);
}

async function sockets(folder) {
  const database = join(folder, 'relay.db');
  let relay = await startRelayProcess(database);
  const { url } = relay;
  const restart = async () => {
    await relay.stop();
    relay = await startRelayProcess(database, new URL(url).port);
  };
  const devices = [];
  await outstanding(50, SOCKETS, async (index) => (devices[index] = await wireDevice(url, `idle ${index}`)));
  await restart();

  const before = await metric(url, 'process_resident_memory_bytes');
  const arrived$ = new Subject();
  const subscriptions = [];
  for (const { token } of devices) {
    const transport = hostedMailbox({ relayUrl: url, getToken: () => token, fetch: pooledFetch, WebSocket });
    subscriptions.push(subscribeMailbox(transport, { onEnvelope: () => arrived$.next() }).subscribe());
    if (subscriptions.length % 200 === 0) await untilConnected(url, subscriptions.length);
  }
  await sleep(40_000);
  const kibEach = ((await metric(url, 'process_resident_memory_bytes')) - before) / SOCKETS / 1024;
  console.log(`Relay memory for each of ${SOCKETS} idle sockets: ${kibEach.toFixed(1)} KiB resident`);
  const deliver = (index) =>
    Promise.all([firstValueFrom(arrived$), postBurst(url, devices[0], devices[1 + index * 19], 1)]);
  console.log(`Post to hand-off among them, median of 500: ${ms(await medianMs(500, deliver))}`);

  await restart();
  console.log(`All back after a restart: ${ms(await medianMs(1, () => untilConnected(url, SOCKETS)))}`);
  subscriptions.forEach((subscription) => subscription.unsubscribe());
  await relay.stop();
}

/** Each socket shares its presence, and watches the 20 after it. */
async function presence(folder) {
  const database = join(folder, 'relay.db');
  let relay = await startRelayProcess(database);
  const devices = [];
  await outstanding(50, SOCKETS, async (index) => (devices[index] = await wireDevice(relay.url, `watcher ${index}`)));
  await relay.stop();
  relay = await startRelayProcess(database);
  const before = await metric(relay.url, 'process_resident_memory_bytes');

  const online$ = new Subject();
  const sockets = [];
  const secret = Buffer.alloc(16).toString('base64');
  const share = (index) => sockets[index].send(JSON.stringify({ type: 'share-presence', secret, version: 0 }));
  const untilOnline = (count) => lastValueFrom(online$.pipe(take(count)));
  async function connect(index) {
    const protocols = ['sealstream.v1', `sealstream.auth.${devices[index].token}`];
    const socket = (sockets[index] = new WebSocket(`${relay.url.replace('http', 'ws')}/v1/mailbox/connect`, protocols));
    socket.on('message', (data) => {
      const { accounts = [] } = String(data) === 'pong' ? {} : JSON.parse(data);
      for (const { state } of accounts) if (state === 'online') online$.next();
    });
    await once(socket, 'open');
    const watched = Array.from({ length: WATCHES }, (_, step) => devices[(index + step + 1) % SOCKETS]);
    const add = watched.map(({ accountId }) => ({ accountId, secret }));
    socket.send(JSON.stringify({ type: 'watch', add, remove: [] }));
  }
  const pings = setInterval(
    () => sockets.forEach((socket) => socket.readyState === WebSocket.OPEN && socket.send('ping')),
    30_000,
  );

  // Those that are timed come online later, one at a time.
  const isLate = (index) => index % 20 === 0;
  const early = untilOnline(SOCKETS * WATCHES * (19 / 20));
  const arrive = (index) => connect(index).then(() => isLate(index) || share(index));
  const settled = await medianMs(1, () => Promise.all([early, outstanding(200, SOCKETS, arrive)]));
  const shown = await medianMs(SOCKETS / 20, (index) => Promise.all([untilOnline(WATCHES), share(index * 20)]));
  await sleep(40_000);
  const kibEach = ((await metric(relay.url, 'process_resident_memory_bytes')) - before) / SOCKETS / 1024;
  console.log(`${SOCKETS} sockets that each watch ${WATCHES}: ${kibEach.toFixed(1)} KiB resident each`);
  console.log(`All connected and told: ${ms(settled)}. One more online, until its watchers know: ${ms(shown)}`);
  clearInterval(pings);
  sockets.forEach((socket) => socket.terminate());
  await relay.stop();
}

async function postgres() {
  const database = process.env.BENCH_POSTGRES_URL;
  if (!database) throw new Error('Set BENCH_POSTGRES_URL to the URL of an empty database');
  const nodes = [await startRelayProcess(database), await startRelayProcess(database)];
  for (const [label, reader] of [
    ['one node', nodes[0]],
    ['two nodes', nodes[1]],
  ]) {
    const rounds = [];
    for (let round = 0; round < 5; round++)
      rounds.push(await mailboxRates({ postUrl: nodes[0].url, readUrl: reader.url }, 20_000, 'socket'));
    const [posts, drain] = ['posts', 'drain'].map((name) => perSecond(median(rounds.map((rates) => rates[name]))));

    const [from, to] = [await wireDevice(nodes[0].url, `from ${label}`), await wireDevice(nodes[0].url, `to ${label}`)];
    const arrived$ = new Subject();
    const transport = hostedMailbox({ relayUrl: reader.url, getToken: () => to.token });
    const subscription = subscribeMailbox(transport, { onEnvelope: () => arrived$.next() }).subscribe();
    const latency = await medianMs(300, () =>
      Promise.all([firstValueFrom(arrived$), postBurst(nodes[0].url, from, to, 1)]),
    );
    subscription.unsubscribe();
    console.log(`PostgreSQL, ${label}: posts ${posts}, drain ${drain}, post to hand-off ${ms(latency)}`);
  }
  await Promise.all(nodes.map(({ stop }) => stop()));
}

function groups(folder) {
  return withRelay(folder, async (relayUrl) => {
    const names = Array.from({ length: 999 }, (_, index) => `member ${index}`);
    for (const account of names)
      await (await createClient({ relayUrl, account, store: memoryStore(), autoStart: false })).close();
    for (const size of [10, 100, 1000]) {
      const sender = await openClient(relayUrl, folder, `sender ${size}`);
      let group;
      const created = await medianMs(
        1,
        async () => (group = await sender.groups.create({ title: 'Bench', members: names.slice(0, size - 1) })),
      );
      const send = () => sender.send({ groupId: group.groupId }, body);
      console.log(
        `Group of ${size} devices: create ${ms(created)}, first send ${ms(await medianMs(1, send))}, later sends ${ms(await medianMs(21, send))}`,
      );
      await sender.close();
    }
  });
}

function start(folder) {
  return withRelay(folder, async (relayUrl) => {
    const script = `
      const start = performance.now();
      const { createClient, sqliteStore } = await import('sealstream');
      const imported = performance.now();
      const [relayUrl, path, kind] = process.argv.slice(1);
      const store = sqliteStore(path, { key: kind === 'key' ? Buffer.alloc(32) : 'a passphrase' });
      const client = await createClient({ relayUrl, account: kind, store });
      console.log(JSON.stringify([imported - start, performance.now() - imported]));
      await client.close();`;
    for (const kind of ['key', 'passphrase']) {
      const args = ['--input-type=module', '--eval', script, relayUrl, join(folder, `${kind}.db`), kind];
      const runs = [];
      for (let run = 0; run < 8; run++)
        runs.push(JSON.parse((await promisify(execFile)(process.execPath, args)).stdout));
      const [imported, opened] = [0, 1].map((part) => ms(median(runs.slice(1).map((run) => run[part]))));
      console.log(`With a ${kind}: import ${imported}, register ${ms(runs[0][1])}, open a used store ${opened}`);
    }
  });
}

const parts = { sockets, presence, postgres, groups, start };
const names = process.argv.length > 2 ? process.argv.slice(2) : ['sockets', 'presence', 'groups', 'start'];
for (const name of names) {
  if (!(name in parts)) throw new Error(`Choose among: ${Object.keys(parts).join(', ')}`);
  await inFolder(parts[name]);
}
