// A Relay and two people, on real sockets and real files. Run it with `npm start`.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { subscribe } from 'node:diagnostics_channel';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { filter, firstValueFrom, lastValueFrom, take, tap, toArray } from 'rxjs';
import { createClient, sqliteStore } from 'sealstream';
import { startRelay } from 'sealstream/relay';

const BACKLOG = 1000;
const folder = mkdtempSync(join(tmpdir(), 'sealstream-demo-'));
const database = join(folder, 'relay.db');
const key = randomBytes(32);

const heading = (text) => console.log(`\n${text}`);
const line = (label, text) => console.log(`  ${label.padEnd(15)}${text}`);
const open = (account) =>
  createClient({ relayUrl: relay.url, account, store: sqliteStore(join(folder, `${account}.db`), { key }) });
const relayFiles = () =>
  Buffer.concat(
    readdirSync(folder).flatMap((name) => (name.startsWith('relay') ? readFileSync(join(folder, name)) : [])),
  );

let relay = await startRelay({ port: 0, database });
console.log(`The Relay listens on ${relay.url}`);

// The envelopes that the Relay is asked to store, as Node's diagnostics channel sees them arrive.
const posted = [];
subscribe('http.server.request.start', ({ request }) => {
  if (!request.url.endsWith('/send')) return;
  const chunks = [];
  request.once('resume', () => request.on('data', (chunk) => chunks.push(chunk)));
  request.on('end', () => posted.push(JSON.parse(Buffer.concat(chunks)).posts[0].envelopes[0].envelope));
});

const alice = await open('alice');
let bob = await open('bob');

async function say(from, to, text) {
  const read = firstValueFrom(to.consume());
  await from.send(to.account, text);
  const stored = Buffer.from(posted.at(-1), 'base64');
  assert(relayFiles().includes(stored.subarray(-24)) || relayFiles().includes(posted.at(-1).slice(-32)));
  const message = await read;
  const sender = message.arrivedSealed ? 'sealed: sender unknown' : `from ${from.account}'s address`;
  line(`${from.account} sent`, JSON.stringify(text));
  line('Relay stored', `${stored.subarray(-24).toString('hex')}… (${stored.length} bytes, ${sender})`);
  line(`${to.account} read`, JSON.stringify(message.body));
  assert.equal(message.body, text);
  assert(!relayFiles().includes(text));
  return message;
}

heading('1. Alice writes to Bob');
const receipts = firstValueFrom(
  alice.receipts$.pipe(
    tap(({ kind, from }) => line('alice is told', `${kind} receipt, from ${from.account}`)),
    filter(({ kind }) => kind === 'delivered'),
  ),
);
const first = await say(alice, bob, 'Lunch at noon?');
await receipts;
const seen = firstValueFrom(alice.receipts$.pipe(filter(({ kind }) => kind === 'read')));
await bob.markRead([first]);
line('alice is told', `${(await seen).kind} receipt, from bob`);

heading('2. Bob answers. They know each other now, so the Relay is not told who is writing');
assert((await say(bob, alice, 'Yes, at the usual place.')).arrivedSealed);

heading(`3. Bob goes offline, and Alice sends ${BACKLOG} messages`);
await bob.close();
const bodies = Array.from({ length: BACKLOG }, (_, index) => `message ${index + 1}`);
let started = performance.now();
await Promise.all(bodies.map((body) => alice.send('bob', body)));
line('accepted', `${BACKLOG} in ${Math.round(performance.now() - started)} ms, each on the Relay's disk`);

heading('4. The Relay and Bob restart from their files');
await alice.close();
await relay.close();
relay = await startRelay({ port: 0, database });
bob = await open('bob');
started = performance.now();
const drained = await lastValueFrom(
  bob.consume().pipe(
    take(BACKLOG),
    tap(({ body }) => /^message (1|2|250|500|750|1000)$/.test(body) && line('bob read', JSON.stringify(body))),
    toArray(),
  ),
);
assert.deepEqual(
  drained.map(({ body }) => body),
  bodies,
);
line('drained', `${drained.length} in ${Math.round(performance.now() - started)} ms, once each and in order`);

await bob.close();
await relay.close();
rmSync(folder, { recursive: true });
