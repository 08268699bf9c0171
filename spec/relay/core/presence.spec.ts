import { randomUUID } from 'node:crypto';
import { expect } from 'chai';
import { MINUTE_MS, SECOND_MS } from '../../../src/core/durations.js';
import { cleanUps } from '../support/server.js';
import { START, virtualRelay } from '../support/virtual-relay.js';
import { base64 } from '../support/wire-client.js';

const [SECRET, OTHER] = ['a', 'b'].map((letter) => base64(letter.repeat(16)));

describe('Presence on the Relay', () => {
  const later = cleanUps();
  let relay, other, alice, bob;

  async function start(settings = {}) {
    relay = await virtualRelay(later, settings);
    other = await relay.startNode();
    [alice, bob] = [await relay.join('alice'), await relay.join('bob')];
  }
  async function sharing(device, { node = other, secret = SECRET, version = 0 } = {}) {
    const socket = await node.connect(device);
    await socket.say({ type: 'share-presence', secret, version });
    return socket;
  }
  const watch = (socket, accountIds, secret = SECRET) =>
    socket.say({ type: 'watch', add: accountIds.map((accountId) => ({ accountId, secret })), remove: [] });
  async function watching(device, { accountId }, secret = SECRET) {
    const socket = await relay.connect(device);
    await watch(socket, [accountId], secret);
    return socket;
  }
  const statesOf = ({ reports }) => reports.flatMap(({ accounts }) => accounts.map(({ state }) => state));
  /** Keeps the sockets alive, as a client does. */
  async function pass(seconds, ...sockets) {
    for (let left = seconds; left > 0; left -= 30) {
      for (const socket of sockets) await socket.say('ping');
      await relay.advance(Math.min(left, 30) * SECOND_MS);
    }
  }

  it('[U3] crosses nodes, lasts while any device shares it, and ends 10 s after the last, at a whole minute', async () => {
    await start();
    const watcher = await watching(alice, bob);
    const [phone, laptop] = [await sharing(bob), await sharing(await bob.link(), { node: relay })];
    phone.listener.closed();
    await pass(200, watcher, laptop);
    laptop.listener.closed();
    await relay.advance(10 * SECOND_MS - 1);
    expect(statesOf(watcher)).to.eql(['unknown', 'online']);
    await relay.advance(1);
    expect(watcher.reports.at(-1).accounts).to.eql([
      { accountId: bob.accountId, state: 'offline', lastSeenAt: START + 3 * MINUTE_MS },
    ]);
  });

  it('[U3] does not end when an older socket of the device closes on another node', async () => {
    await start();
    const older = await sharing(bob);
    const watcher = await watching(alice, bob);
    const newer = await sharing(bob, { node: relay });
    await pass(150, watcher, newer);
    expect([older.closeCode, statesOf(watcher)]).to.eql([4409, ['online']]);
  });

  it('[U2] tells a wrong secret exactly what it tells of an account that does not exist or share', async () => {
    await start();
    const carol = await relay.join('carol');
    await other.connect(carol);
    const socket = await sharing(bob);
    const watcher = await relay.connect(alice);
    const accountIds = [bob.accountId, carol.accountId, randomUUID()];
    await watch(watcher, accountIds, OTHER);
    socket.listener.closed();
    await pass(20, watcher);
    await sharing(bob);
    expect(watcher.reports).to.eql([
      { type: 'presence', accounts: accountIds.map((accountId) => ({ accountId, state: 'unknown' })) },
    ]);
  });

  it('[U1] replaces the secret, from a device with no socket too, and lets no older one come back', async () => {
    await start();
    const laptop = await bob.link();
    await sharing(bob);
    const watcher = await watching(alice, bob);
    expect((await laptop.call('keyStatus')).hasPresenceSecret).to.equal(true);
    await laptop.call('updatePresence', { secret: OTHER, version: 5, shares: false });
    await relay.settle();
    await sharing(bob);
    expect(statesOf(watcher)).to.eql(['online', 'unknown']);
    await watch(watcher, [bob.accountId], OTHER);
    expect(statesOf(watcher).at(-1)).to.equal('online');
  });

  it('forgets a device that stops sharing or is removed, and says nothing after a watch has ended', async () => {
    await start();
    const laptop = await bob.link();
    await Promise.all([sharing(bob), sharing(laptop)]);
    const watcher = await watching(alice, bob);
    await bob.call('updatePresence', { secret: SECRET, version: 0, shares: false });
    await bob.call('removeDevice', { deviceId: 2 });
    await relay.settle();
    await watcher.say({ type: 'watch', add: [], remove: [bob.accountId] });
    await sharing(bob);
    expect(statesOf(watcher)).to.eql(['online', 'unknown']);
  });

  it('caps the watches of a socket, names those that it refuses, and counts each account once', async () => {
    await start({ limits: { deviceWatches: 2 } });
    const watcher = await relay.connect(alice);
    const [a, b, c] = [randomUUID(), randomUUID(), randomUUID()];
    await watch(watcher, [a, b, a, c]);
    await watcher.say({ type: 'watch', add: [{ accountId: c, secret: SECRET }], remove: [a] });
    expect(watcher.reports.map(({ type }) => type)).to.eql(['watches-refused', 'presence', 'presence']);
    expect(watcher.reports[0]).to.deep.include({ accountIds: [c], limit: 2 });
  });

  it('holds only the latest state for a socket that does not read', async () => {
    await start();
    const watcher = await watching(alice, bob);
    watcher.buffered = Infinity;
    (await sharing(bob)).listener.closed();
    await relay.advance(15 * SECOND_MS);
    watcher.buffered = 0;
    await relay.advance(SECOND_MS);
    expect(statesOf(watcher)).to.eql(['unknown', 'offline']);
  });

  it('closes a socket that asks faster than its device may', async () => {
    await start({ limits: { deviceRequestsPerMinute: 10, rateLimitLoopback: true } });
    const watcher = await relay.connect(alice);
    for (let count = 0; count < 12; count++) await watch(watcher, [bob.accountId]);
    expect(watcher.closeCode).to.equal(1008);
  });
});
