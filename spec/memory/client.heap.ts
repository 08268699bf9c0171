import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { createClient, memoryStore } from 'sealstream';
import { inWorld } from 'sealstream/testing';
import { cleanUps, quiet, serve } from '../relay/support/server.js';
import { numbered } from '../relay/support/wire-client.js';
import { growth, MIB } from './heap.js';
import { peersOf } from './peers.js';

const LEVEL_BYTES = 1.5 * MIB;
const BODY = 'x'.repeat(256);

async function until(isSo: () => boolean | Promise<boolean>) {
  while (!(await isSo())) await sleep(10);
}

// The Relay runs in the same process, so each figure covers both. The stores are SQLite's, and outside the heap.
describe('The heap of clients and their Relay', () => {
  const later = cleanUps();

  async function open(relayUrl, account, options = {}) {
    const client = await createClient({ relayUrl, account, store: memoryStore(), logger: quiet, ...options });
    later(client.close);
    return client;
  }

  it('[B4] is level across 100,000 messages and their receipts, a tenth of them sealed', async () => {
    const { url } = await serve(later);
    const [alice, bob, carol] = [
      await open(url, 'alice', { sealedSender: 'disabled' }),
      await open(url, 'bob'),
      await open(url, 'carol'),
    ];
    let [sent, sealed, delivered] = [0, 0, 0];
    bob.consume(async ({ arrivedSealed }) => (sealed += Number(arrivedSealed))).subscribe();
    for (const { outbox$ } of [alice, carol]) outbox$.subscribe(({ state }) => state === 'delivered' && delivered++);
    await bob.send('carol', 'Now you can seal');

    const grown = await growth(
      5,
      100,
      async () => {
        await Promise.all(numbered(1000).map((_, index) => (index < 100 ? carol : alice).send('bob', BODY)));
        sent += 1000;
        await until(() => delivered > sent - 1000);
      },
      () => until(() => delivered === sent),
    );
    expect(sealed).to.be.at.least(10_000);
    expect(grown).to.be.below(LEVEL_BYTES);
  });

  it('[B4] is level across 5,000 peers, each of whom writes, and gets an answer and a receipt', async () => {
    const { url, transport } = await serve(later);
    const bot = await open(url, 'bot');
    const writeAs = await peersOf(bot, transport);
    let [written, answered, last]: any[] = [0, 0];
    bot.consume(({ sender }) => void bot.send(sender.account, BODY).then(() => answered++)).subscribe();

    const grown = await growth(
      12,
      50,
      async (round) => {
        last = (await Promise.all(numbered(100, 100 * round).map(writeAs))).at(-1);
        written += 100;
        await until(() => answered === written);
      },
      () => until(async () => (await last.pull()).messages.length === 2),
    );
    expect(grown).to.be.below(LEVEL_BYTES);
  });

  it('[B4] is level across 10,000 reconnects', () =>
    inWorld({ random: () => 0.01 }, async ({ client, offline, advance }) => {
      const bob = await client('bob');
      let connects = 0;
      bob.connection$.subscribe(({ state }) => state === 'connected' && connects++);
      await advance('1s');

      const grown = await growth(1000, 10_000, () => (offline(bob)(), advance('1s')));
      expect(connects).to.equal(1 + 11_000);
      expect(grown).to.be.below(LEVEL_BYTES);
    }));
});
