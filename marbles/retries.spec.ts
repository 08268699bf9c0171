import { expect } from 'chai';
import { filter, map } from 'rxjs';
import { inWorld } from 'sealstream/testing';

const IDENTIFIED = { sealedSender: 'disabled' } as const;
const QUIET = { ...IDENTIFIED, deliveryReceipts: 'off' } as const;
const bodies = map(({ body }) => body);
const codes = map(({ code }) => code);
const FAULTS = { f: 'DECRYPTION_FAILED', l: 'MESSAGE_LOST' };

/** Flips a bit in each envelope of Alice's next requests, so that they parse and do not decrypt. */
const damage = (intercept, times = 1) =>
  intercept({ client: 'alice', route: 'delivery/send', times }, async ({ body }, forward) => {
    for (const entry of body.posts.flatMap(({ envelopes }) => envelopes)) {
      const bytes = Buffer.from(entry.envelope, 'base64');
      bytes[150] ^= 1;
      entry.envelope = bytes.toString('base64');
    }
    await forward(body);
  });

const postsOf = (traffic, client) =>
  traffic({ client, route: 'delivery/send' }).pipe(map(({ body }) => body.posts.length));

describe('retry requests', () => {
  it('[Y4] reports a message that cannot be decrypted, asks for it once, and hands the resend over', () =>
    inWorld(async ({ client, at, intercept, advance, traffic, expectObservable }) => {
      const [alice, bob] = [await client('alice', QUIET), await client('bob', QUIET)];
      intercept({ client: bob, route: 'delivery/send' }, () => advance('2s'));
      damage(intercept);
      at('1s', () => alice.send('bob', 'a'));

      expectObservable(bob.faults$.pipe(codes)).toBe('1s f', FAULTS);
      expectObservable(postsOf(traffic, bob)).toBe('1s r', { r: 1 });
      expectObservable(bob.consume().pipe(bodies)).toBe('3s a');
    }));

  it('[Y4] acknowledges the envelope once its request is committed, and delivers under the original id', () =>
    inWorld(async ({ client, intercept, advance, traffic, record, crash, restart, expectObservable }) => {
      const [alice, bob] = [await client('alice', QUIET), await client('bob', QUIET)];
      intercept({ client: bob, route: 'delivery/send', times: 1 }, 'hung');
      const acks = record(traffic({ client: bob, route: 'frame/acknowledge' }));
      damage(intercept);
      const { id } = await alice.send('bob', 'a');
      await advance('1s');
      expect(acks.values.flatMap(({ body }) => body.messageIds)).to.have.length(1);
      crash(bob);

      expectObservable((await restart(bob)).consume().pipe(map((message) => message.id))).toBe('a', { a: id });
    }));

  it('[Y4] paces a flood to 100 requests a second, and drops none', () =>
    inWorld(async ({ client, intercept, traffic, record, advance, expectObservable }) => {
      const [alice, bob] = [await client('alice', QUIET), await client('bob', { ...QUIET, autoStart: false })];
      const texts = Array.from({ length: 250 }, (_, index) => `m${index}`);
      const mend = damage(intercept, Infinity);
      await Promise.all(texts.map((text) => alice.send('bob', text)));
      mend();

      expectObservable(postsOf(traffic, bob)).toBe('a 999ms a 999ms b', { a: 100, b: 50 });
      expectObservable(traffic({ client: alice, route: 'keys/claim' }).pipe(map(() => 'r'))).toBe('r');
      const read = record(bob.consume().pipe(bodies));
      bob.startRelaySubscription();
      await advance('10s');
      expect(read.values).to.eql(texts);
    }));

  it("[Y4] repairs a device's session at most once a minute", () =>
    inWorld(async ({ client, at, intercept, traffic, expectObservable }) => {
      const [alice, bob] = [await client('alice', QUIET), await client('bob', QUIET)];
      await alice.send('bob', 'a');
      at('1s', () => (damage(intercept), alice.send('bob', 'b')));
      at('5s', () => (damage(intercept), alice.send('bob', 'c')));

      expectObservable(traffic({ client: alice, route: 'keys/claim' }).pipe(map(() => 'r'))).toBe('1s r 59999ms r');
      expectObservable(bob.consume().pipe(bodies)).toBe('a 999ms b 59999ms c');
    }));

  it('[Y2] answers a second request, when the resend cannot be decrypted either', () =>
    inWorld(async ({ client, at, intercept, expectObservable }) => {
      const [alice, bob] = [await client('alice', QUIET), await client('bob', QUIET)];
      damage(intercept, 2);
      at('1s', () => alice.send('bob', 'a'));

      expectObservable(bob.faults$.pipe(codes)).toBe('1s (ff)', FAULTS);
      expectObservable(bob.consume().pipe(bodies)).toBe('61s a');
    }));

  it('[Y4] tells the requester that the message is lost after 5 resends', () =>
    inWorld(async ({ client, intercept, expectObservable }) => {
      const [alice, bob] = [await client('alice', QUIET), await client('bob', QUIET)];
      damage(intercept, 6);

      expectObservable(
        bob.faults$.pipe(
          codes,
          filter((code) => code === FAULTS.l),
        ),
      ).toBe('5m l', FAULTS);
      expectObservable(bob.consume()).toBe('');
      await alice.send('bob', 'a');
    }));
});

describe('retry copies', () => {
  /** Alice sends a damaged message to Bob, who is away. `ask` brings him back, and gives what he gets for it. */
  async function owed({ client, intercept, record, advance }, sentAfter = '0s') {
    const [alice, bob] = [await client('alice', QUIET), await client('bob', { ...QUIET, autoStart: false })];
    await advance(sentAfter);
    damage(intercept);
    await alice.send('bob', 'resent');
    async function ask() {
      const [read, faults] = [record(bob.consume().pipe(bodies)), record(bob.faults$.pipe(codes))];
      bob.startRelaySubscription();
      await advance('1m');
      return [...faults.values, ...read.values];
    }
    return { alice, bob, ask };
  }

  it('[Y3] [Y4] deletes a copy past 14 days within the hour, and then tells the requester that it is lost', () =>
    inWorld(async (world) => {
      const { bob } = await owed(world, '30m');
      await world.fastForward('14d');
      await world.advance('61m');

      world.expectObservable(bob.faults$.pipe(codes)).toBe('(fl)', FAULTS);
      bob.startRelaySubscription();
    }));

  it('[Y3] [Y1] keeps a copy for all of 14 days', () =>
    inWorld(async (world) => {
      const { alice, ask } = await owed(world);
      await world.fastForward('13d');
      await world.fastForward('1439m');
      await world.restart(alice);
      expect(await ask()).to.eql([FAULTS.f, 'resent']);
    }));

  // Purges go by the earlier of two clocks. Alice's runs late, and is right only while she does what is under test.
  const moments = {
    'at no other time': [async () => undefined, 'resent'],
    'at stop()': [({ stop }) => stop(), FAULTS.l],
  };
  for (const [moment, [act, outcome]] of Object.entries(moments)) {
    it(`[Y3] [K6] deletes an old copy ${moment}`, () =>
      inWorld(async (world) => {
        const { alice, ask } = await owed(world);
        world.jumpWallClock(alice, '-2d');
        await world.fastForward('15d');
        world.jumpWallClock(alice, '2d');
        await act(alice);
        world.jumpWallClock(alice, '-2d');
        alice.startRelaySubscription();
        expect(await ask()).to.eql([FAULTS.f, outcome]);
      }));
  }

  it('[Y3] deletes an old copy at client creation, with no need of the network', () =>
    inWorld(async (world) => {
      const { alice, ask } = await owed(world);
      world.jumpWallClock(alice, '-2d');
      await world.fastForward('15d');
      world.crash(alice);
      world.jumpWallClock(alice, '2d');
      const mend = world.intercept({ client: alice, route: 'keys/status' }, 'hung');
      world.jumpWallClock(await world.restart(alice), '-2d');
      mend();
      expect(await ask()).to.eql([FAULTS.f, FAULTS.l]);
    }));
});
