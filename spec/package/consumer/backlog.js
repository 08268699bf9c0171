import { once } from 'node:events';
import { lastValueFrom, take, toArray } from 'rxjs';
import { createClient, memoryStore } from 'sealstream';
import { startRelay } from 'sealstream/relay';

const threadIsReady = new Promise((resolve) => process.once('worker', (worker) => resolve(once(worker, 'message'))));
const relay = await startRelay({ port: 0, database: ':memory:' });
const open = (account) => createClient({ relayUrl: relay.url, account, store: memoryStore(), autoStart: false });
const [alice, bob] = [await open('alice'), await open('bob')];

await Promise.all(Array.from({ length: 400 }, (_, number) => alice.send('bob', `${number}`)));
await threadIsReady;
bob.startRelaySubscription();
const messages = await lastValueFrom(bob.consume().pipe(take(400), toArray()));
console.log(`${messages.length} messages, with a thread`);
await Promise.all([alice.close(), bob.close()]);
await relay.close();
