import { expect } from 'chai';
import { filter, firstValueFrom, NEVER } from 'rxjs';
import { cleanUps, serve } from '../relay/support/server.js';
import { heapAfterGc, heapNow, measured, MIB } from './heap.js';
import { open } from './support.js';

describe('send() calls that nobody awaits', () => {
  const later = cleanUps();

  /** Makes every call in one turn, into an outbox that sends nothing. Measures then, and once the store has them. */
  async function flood(calls: number, bodyBytes: number, taken: number) {
    const { url } = await serve(later);
    const hooks = { onMessageEncrypted: () => NEVER };
    const alice = await open(later, url, 'alice', { hooks, handlerTimeoutMs: 600_000 });
    await open(later, url, 'bob');

    const [body, before] = [new Uint8Array(bodyBytes), await heapAfterGc()];
    let refused = 0;
    const count = ({ code }) => code === 'OUTBOX_FULL' && refused++;
    for (let call = 0; call < calls; call++) alice.send('bob', body).catch(count);
    const atOnce = measured(`Right after ${calls} sends of ${bodyBytes} bytes`, heapNow() - before);
    await firstValueFrom(alice.diagnostics$.pipe(filter(({ pendingSends }) => pendingSends === taken)));
    const stored = measured(`Once ${taken} of them are stored`, (await heapAfterGc()) - before);
    expect(refused).to.equal(calls - taken);
    return { atOnce, stored };
  }

  it('[B4] stop at 100,000 calls', async () => {
    const { atOnce, stored } = await flood(110_000, 256, 100_000);
    expect(atOnce).to.be.below(320 * MIB);
    expect(stored).to.be.below(200 * MIB);
  });

  it('[B4] stop at 256 MiB of bodies', async () => {
    const { atOnce, stored } = await flood(100_000, 128 * 1024, 2048);
    expect(atOnce).to.be.below(512 * MIB);
    expect(stored).to.be.below(16 * MIB);
  });
});
