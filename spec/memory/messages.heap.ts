import { expect } from 'chai';
import { cleanUps, serve } from '../relay/support/server.js';
import { numbered } from '../relay/support/wire-client.js';
import { expectLevel } from './heap.js';
import { BODY, open, until } from './support.js';

describe('The heap of three clients and their Relay', () => {
  const later = cleanUps();

  it('[B4] is level across 100,000 messages and their receipts, a tenth of them sealed', async () => {
    const { url } = await serve(later);
    const alice = await open(later, url, 'alice', { sealedSender: 'disabled' });
    const [bob, carol] = [await open(later, url, 'bob'), await open(later, url, 'carol')];
    let [sent, sealed, delivered] = [0, 0, 0];
    bob.consume(async ({ arrivedSealed }) => (sealed += Number(arrivedSealed))).subscribe();
    for (const { outbox$ } of [alice, carol]) outbox$.subscribe(({ state }) => state === 'delivered' && delivered++);
    await bob.send('carol', 'Now you can seal');

    await expectLevel('100,000 messages', {
      warmUps: 5,
      rounds: 100,
      async round() {
        await Promise.all(numbered(1000).map((_, index) => (index < 100 ? carol : alice).send('bob', BODY)));
        sent += 1000;
        await until(() => delivered > sent - 1000);
      },
      settle: () => until(() => delivered === sent),
    });
    expect(sealed).to.be.at.least(10_000);
  });
});
