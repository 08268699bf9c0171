import { expect } from 'chai';
import { filter, map, NEVER, take, timer } from 'rxjs';
import { inWorld } from 'sealstream/testing';

const MIDDLE = { random: () => 0.5 };
const bodies = map(({ body }) => body);
const sendAll = (from, texts) => Promise.all([...texts].map((text) => from.send('bob', text)));

/** How many messages each acknowledgment on the socket removes. */
const acknowledged = (traffic) =>
  traffic({ client: 'bob', route: 'frame/acknowledge' }).pipe(
    map(({ body }) => body.messageIds.length),
    filter((count) => count > 0),
  );

describe('deferred messages', () => {
  it('[M10] keeps messages unacknowledged until a consumer comes, and then hands them over in order', () =>
    inWorld(async ({ client, at, traffic, expectObservable }) => {
      const [alice, bob] = [await client('alice'), await client('bob')];
      at('1s', () => alice.send('bob', 'a'));
      at('2s', () => alice.send('bob', 'b'));
      at('10.5s', () => alice.send('bob', 'c'));

      expectObservable(bob.consume(() => timer(1000)).pipe(bodies), '10s ^').toBe('11s a 999ms b 999ms c');
      expectObservable(acknowledged(traffic)).toBe('11s a 999ms a 999ms a', { a: 1 });
      expectObservable(traffic({ client: bob, route: 'mailbox/pull' })).toBe('');
    }));

  it('[M10] lets receipts behind a deferred message flow', () =>
    inWorld(async ({ client, expectObservable }) => {
      const [alice, bob] = [await client('alice', { hooks: { onMessageDecrypted() {} } }), await client('bob')];
      await alice.send('bob', 'deferred');

      expectObservable(
        bob.receipts$.pipe(
          filter(({ kind }) => kind === 'delivered'),
          map(() => 'd'),
        ),
      ).toBe('3s d');
      await bob.send('alice', 'hi');
    }));

  it('[M10] gives take(1) exactly one message, and the next consumer the rest', () =>
    inWorld(async ({ client, traffic, expectObservable }) => {
      const [alice, bob] = [await client('alice'), await client('bob')];
      await sendAll(alice, 'abc');

      expectObservable(bob.consume().pipe(bodies, take(1)), '1s ^').toBe('1s (a|)');
      expectObservable(bob.consume().pipe(bodies), '5s ^').toBe('5s (bc)');
      expectObservable(acknowledged(traffic)).toBe('1s a 3999ms b', { a: 1, b: 2 });
    }));

  it('[M10] gives take(1) exactly one message of a live burst', () =>
    inWorld(async ({ client, at, expectObservable }) => {
      const [alice, bob] = [await client('alice'), await client('bob')];
      at('1s', () => sendAll(alice, 'abc'));

      expectObservable(bob.consume().pipe(bodies, take(1))).toBe('1s (a|)');
      expectObservable(bob.consume().pipe(bodies), '5s ^').toBe('5s (bc)');
    }));

  it('[M10] [M4] lets a deferred message that fails hold nothing back, and tries it after 2 s and 4 s', () =>
    inWorld(MIDDLE, async ({ client, expectObservable }) => {
      const [alice, bob] = [await client('alice'), await client('bob')];
      await sendAll(alice, 'abc');
      const save = ({ body }, { attempt }) => {
        if (body === 'a' && attempt <= 2) throw new Error('busy');
      };

      expectObservable(bob.consume(save).pipe(bodies), '10s ^').toBe([
        ['10s', 'b'],
        ['10s', 'c'],
        ['16s', 'a'],
      ]);
    }));

  it('[M10] [M5] makes a live message that fails behind deferred ones wait its 2 s', () =>
    inWorld(MIDDLE, async ({ client, at, expectObservable }) => {
      const [alice, bob] = [await client('alice'), await client('bob')];
      const { clientMessageId } = await bob.send('alice', 'hi');
      await alice.send('bob', 'a');
      at('1s', () => alice.markRead([{ sender: { account: 'bob', deviceId: 1 }, clientMessageId }]));
      at('10.5s', () => alice.send('bob', 'b'));
      const save = ({ body }, { attempt }) => {
        if (body === 'b' && attempt === 1) throw new Error('busy');
        return body === 'a' && timer(1000);
      };

      expectObservable(bob.consume(save).pipe(bodies), '10s ^').toBe('11s a 1999ms b');
    }));

  it('[M10] hands a message whose consumer left to the next one, ahead of later mail', () =>
    inWorld(async ({ client, expectObservable }) => {
      const [alice, bob] = [await client('alice'), await client('bob')];
      await sendAll(alice, 'ab');

      expectObservable(
        bob.consume(() => NEVER),
        '^ 999ms !',
      ).toBe('');
      expectObservable(bob.consume().pipe(bodies), '2s ^').toBe('2s (ab)');
      expectObservable(bob.faults$).toBe('');
    }));

  for (const [takes, handled] of [
    ['5999ms', '5999ms (ab)'],
    ['6001ms', '6s (ab)'],
  ]) {
    it(`[M10] gives a promise 5 s after its consumer left, when it takes ${takes}`, () =>
      inWorld(async ({ client, advance, record, expectObservable }) => {
        const [alice, bob] = [await client('alice'), await client('bob')];
        await sendAll(alice, 'ab');
        expectObservable(bob.messages$.pipe(bodies)).toBe(handled);
        const first = bob.consume(() => advance(takes)).subscribe();
        await advance('1s');
        first.unsubscribe();

        const second = record(bob.consume().pipe(bodies));
        await advance('10s');
        expect(second.values).to.eql(takes === '5999ms' ? ['b'] : ['a', 'b']);
      }));
  }

  it("[M10] keeps the order through a crash, and after the Relay's copies have expired", () =>
    inWorld({ relay: { retentionMs: 60_000 } }, async ({ client, advance, crash, restart, expectObservable }) => {
      const [alice, bob] = [await client('alice'), await client('bob')];
      await sendAll(alice, 'ab');
      await advance('1s');
      crash(bob);
      await advance('2h');
      await alice.send('bob', 'c');

      expectObservable((await restart(bob)).consume().pipe(bodies)).toBe('(abc)');
    }));

  it("[M10] tries a failed message again from the store when the Relay's copy has expired", () =>
    inWorld({ ...MIDDLE, relay: { retentionMs: 60_000 } }, async ({ client, now, expectObservable }) => {
      const [alice, bob] = [await client('alice'), await client('bob')];
      const save = () => {
        if (now() < 50 * 60_000) throw new Error('busy');
      };

      expectObservable(bob.consume(save).pipe(bodies)).toBe('50m 4s a');
      await alice.send('bob', 'a');
    }));

  it('[M10] [M7] starts the wait for a retry afresh, once the retries have succeeded', () =>
    inWorld(MIDDLE, async ({ client, at, expectObservable }) => {
      const [alice, bob] = [await client('alice'), await client('bob')];
      const failing = (times) => bob.consume((_, { attempt }) => attempt <= times && Promise.reject(new Error('no')));
      await alice.send('bob', 'a');
      at('30s', () => alice.send('bob', 'b'));

      expectObservable(failing(3).pipe(bodies, take(1)), '1s ^').toBe('15s (a|)');
      expectObservable(failing(1).pipe(bodies), '40s ^').toBe('42s b');
    }));

  it('[M10] [P11] retries a failure when its wait is over, ahead of the backlog in the store', () =>
    inWorld(MIDDLE, async ({ client, expectObservable }) => {
      const [alice, bob] = [await client('alice'), await client('bob')];
      const slowly = ({ body }, { attempt }) =>
        body !== 'a' ? timer(1500) : attempt < 2 && Promise.reject(new Error('no'));
      await sendAll(alice, 'abcde');

      expectObservable(bob.consume(slowly).pipe(bodies), '1s ^').toBe('2.5s b 1499ms (ca) 1496ms d 1499ms e');
    }));

  it('[B6] lets a receipt take effect before any handler of its batch, and an ephemeral message pass a slow one', () =>
    inWorld(async ({ client, record, advance, at, expectObservable }) => {
      const [alice, bob] = [await client('alice'), await client('bob')];
      await bob.send('alice', 'hi', { clientMessageId: 'hi' });
      await bob.stopRelaySubscription();
      await alice.send('bob', 'a');
      await alice.markRead([{ sender: { account: 'bob', deviceId: 1 }, clientMessageId: 'hi' }]);
      record(alice.consume());
      await advance(0);
      bob.startRelaySubscription();
      at('1s', () => alice.send('bob', 't', { ephemeral: true }));

      expectObservable(bob.outbox$.pipe(map(({ state }) => state))).toBe('r', { r: 'read' });
      expectObservable(bob.ephemeral$.pipe(bodies)).toBe('1s t');
      expectObservable(bob.consume(() => timer(10_000)).pipe(bodies)).toBe('10s a');
    }));
});
