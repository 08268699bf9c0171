import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { fileURLToPath } from 'node:url';
import { delay, firstValueFrom, lastValueFrom, map, skip, take, toArray } from 'rxjs';
import { createClient, sqliteStore } from 'sealstream';
import { BODY_BYTES, IDLE_MS, median, outstanding, rate } from './measure.js';
import { startServer } from './processes.js';

const WARM_UP_MESSAGES = 700;

export const body = randomBytes(BODY_BYTES);
const key = Buffer.alloc(32, 7);

const storeOf = (folder, name) => sqliteStore(join(folder, `${name}.db`), { key });

export const openClient = (relayUrl, folder, account, options) =>
  createClient({ relayUrl, account, store: storeOf(folder, account), ...options });

/** Alice and Bob, past their first exchange. */
async function acquainted(url, folder, sealed) {
  const options = { sealedSender: sealed ? 'preferred' : 'disabled' };
  const [alice, bob] = [await openClient(url, folder, 'alice', options), await openClient(url, folder, 'bob', options)];
  for (const [from, to] of [
    [alice, bob],
    [bob, alice],
  ])
    await Promise.all([firstValueFrom(to.consume()), from.send(to.account, body)]);
  return { alice, bob, options };
}

/** Leaves `count` messages for Bob, who is away, and gives the rate of `send()`. */
export async function fill(url, folder, count, sealed, nextBody = () => body) {
  const { alice, bob } = await acquainted(url, folder, sealed);
  await bob.close();
  const perSecond = await rate(count, () => outstanding(500, count, () => alice.send('bob', nextBody())));
  await alice.close();
  return perSecond;
}

/** From starting the subscription until `stop()` has sent the last acknowledgment and the last delivery receipt. */
export async function drain(url, folder, count, sealed, hooks) {
  let handled = 0;
  const bob = await openClient(url, folder, 'bob', {
    sealedSender: sealed ? 'preferred' : 'disabled',
    autoStart: false,
    hooks,
  });
  const stalls = monitorEventLoopDelay({ resolution: 1 });
  const perSecond = await rate(count, async () => {
    stalls.enable();
    await new Promise((resolve, reject) => {
      bob
        .consume(({ arrivedSealed }) =>
          arrivedSealed === sealed ? handled++ : reject(new Error('A message came the wrong way')),
        )
        .subscribe(() => handled === count && resolve());
      bob.startRelaySubscription();
    });
    await bob.stop();
    stalls.disable();
  });
  await bob.close();
  return { perSecond, stallMs: stalls.max / 1e6 };
}

/** The same through `messages$`, either with a history and a timeline that is open, or with a consumer that does nothing. */
export async function watchedDrain(url, folder, count, history) {
  const bob = await openClient(url, folder, 'bob', { sealedSender: 'disabled', autoStart: false, history });
  (history ? bob.conversations.timeline('alice') : bob.consume()).subscribe();
  const perSecond = await rate(count, async () => {
    bob.startRelaySubscription();
    await lastValueFrom(bob.messages$.pipe(take(count)));
    await bob.stop();
  });
  await bob.close();
  return perSecond;
}

/** Answers each message after a pause that lets the link fall idle, with the time of sending in the body. */
export function echo(client, to) {
  const answer = () => {
    const stamped = Buffer.from(body);
    stamped.writeBigUInt64BE(process.hrtime.bigint());
    client.send(to, stamped).catch(() => undefined);
  };
  client.consume().pipe(delay(IDLE_MS)).subscribe(answer);
}

/** From `send()` in Bob's process to `messages$` in Alice's, in turns, once the code is warm. */
export async function latencyMs(url, folder, count) {
  const { alice, bob } = await acquainted(url, folder, false);
  await bob.close();
  const script = fileURLToPath(new URL('echo-process.js', import.meta.url));
  const bobsProcess = await startServer(process.execPath, [script, url, folder], 'stdout', /(ready)/);
  const sinceMs = (message) => Number(process.hrtime.bigint() - Buffer.from(message.body).readBigUInt64BE()) / 1e6;
  const times = lastValueFrom(alice.messages$.pipe(skip(WARM_UP_MESSAGES), map(sinceMs), take(count), toArray()));
  echo(alice, 'bob');
  await alice.send('bob', body);
  await times;
  await Promise.all([alice.close(), bobsProcess.stop()]);
  return median(await times);
}
