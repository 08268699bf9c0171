import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { firstValueFrom } from 'rxjs';
import { createClient, sqliteStore } from 'sealstream';
import { BODY_BYTES, median, medianMs, outstanding, rate } from './measure.js';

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
export async function fill(url, folder, count, sealed) {
  const { alice, bob } = await acquainted(url, folder, sealed);
  await bob.close();
  const perSecond = await rate(count, () => outstanding(500, count, () => alice.send('bob', body)));
  await alice.close();
  return perSecond;
}

/** From starting the subscription until `stop()` has sent the last acknowledgment and the last delivery receipt. */
export async function drain(url, folder, count, sealed) {
  let [handled, peakHeap] = [0, 0];
  const hooks = { onBatchEnd: () => void (peakHeap = Math.max(peakHeap, process.memoryUsage().heapUsed)) };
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
  return { perSecond, peakHeap, stallMs: stalls.max / 1e6 };
}

/** From `send()` to `messages$`, in turns, with the link left idle in between. */
export async function latencyMs(url, folder, count) {
  const { alice, bob } = await acquainted(url, folder, false);
  for (const client of [alice, bob]) client.consume().subscribe();
  const times = [];
  for (let index = 0; index < count; index++) {
    const [from, to] = index % 2 ? [bob, alice] : [alice, bob];
    let sent;
    times.push(await medianMs(1, () => ((sent = from.send(to.account, body)), firstValueFrom(to.messages$))));
    await sent;
    await new Promise((resolve) => setTimeout(resolve, 15));
  }
  await Promise.all([alice.close(), bob.close()]);
  return median(times);
}
