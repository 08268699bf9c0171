import { randomUUID } from 'node:crypto';
import { expect } from 'chai';
import { cleanUps, connect, serve } from './support/server.js';
import { virtualRelay } from './support/virtual-relay.js';
import { join, numbered, postTo } from './support/wire-client.js';

describe("The Relay's heap", () => {
  const later = cleanUps();
  const LEVEL_BYTES = 768 * 1024;

  /** How much the heap grows over `rounds`, after a warm-up of a tenth as many. */
  async function growth(rounds, round) {
    const heapAfter = async (count, from) => {
      for (let index = from; index < from + count; index++) await round(index);
      globalThis.gc!();
      await new Promise(setImmediate);
      globalThis.gc!();
      return process.memoryUsage().heapUsed;
    };
    const before = await heapAfter(rounds / 10, rounds);
    return (await heapAfter(rounds, 0)) - before;
  }

  it('is level across 100,000 messages and their receipts', async () => {
    const relay = await virtualRelay(later);
    const [alice, bob] = [await relay.join('alice'), await relay.join('bob')];
    const socket = await relay.connect(bob);
    const post = postTo(bob, 'hello', { relayReceipt: true });
    const grown = await growth(1000, async () => {
      await alice.post(...Array.from({ length: 100 }, () => ({ ...post, key: randomUUID() })));
      await relay.settle();
      expect(socket.messages).to.have.length(100);
      await socket.acknowledge(socket.messages.splice(0));
    });
    expect(grown).to.be.below(LEVEL_BYTES);
  });

  it('is level across 5,000 peers, each from an address of its own', async () => {
    const relay = await virtualRelay(later, { limits: { addressRegistrationsPerMinute: 1 } });
    const bob = await relay.join('bob');
    const grown = await growth(50, async (round) => {
      const arriving = numbered(100, round * 100).map(async (name, index) => {
        const peer = await join(relay.from(`2001:db8:${round}:${index}::1`), name, { identity: bob.identity });
        await peer.send(bob, ['hello']);
      });
      await Promise.all(arriving);
      await relay.advance(60_000);
    });
    expect(grown).to.be.below(LEVEL_BYTES);
  });

  it('is level across 100,000 watches, each of another account', async () => {
    const relay = await virtualRelay(later);
    const [bob, secret] = [await relay.join('bob'), Buffer.alloc(16).toString('base64')];
    const grown = await growth(1000, async () => {
      const socket = await relay.connect(bob);
      await socket.say({ type: 'share-presence', secret, version: 0 });
      await socket.say({
        type: 'watch',
        add: numbered(100).map(() => ({ accountId: randomUUID(), secret })),
        remove: [],
      });
      expect(socket.reports[0].accounts).to.have.length(100);
    });
    expect(grown).to.be.below(LEVEL_BYTES);
  });

  it('is level across 10,000 reconnects', async () => {
    const relay = await serve(later);
    const devices = await Promise.all(numbered(20).map((name) => join(relay.transport, name)));
    const reconnect = async (device) => {
      const { ws, closed } = await connect(relay.url, device);
      ws.terminate();
      await closed;
    };
    expect(await growth(500, () => Promise.all(devices.map(reconnect)))).to.be.below(LEVEL_BYTES);
  });
});
