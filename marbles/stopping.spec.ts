import { expect } from 'chai';
import { from, map, merge } from 'rxjs';
import type { Client } from 'sealstream';
import { beforeSending, bodies, never, POSTS, receiptsAt, refTo, refusalOf, say, withPair } from './sending-helpers.js';

/** Emits `s` when the promise resolves. */
const settling = (stopped: Promise<void>) => from(stopped).pipe(map(() => 's'));
const connection = (client: Client) => client.connection$.pipe(map(({ state }) => state));

describe('T: stopping', () => {
  for (const command of ['stop', 'stopRelaySubscription'] as const) {
    it(`[T1] ${command}() sends a waiting batch once, before the subscription closes`, () =>
      withPair({}, async ({ alice, bob, record, intercept, advance, requestsOf, expectObservable }) => {
        intercept({ client: bob, route: POSTS }, () => advance('1s'));
        record(bob.consume());
        await say(alice, 'bob', 'a', 'b');
        await advance('1s');

        expectObservable(merge(connection(bob), requestsOf(bob).pipe(map(() => 'receipt')))).toBe([
          ['0s', 'connected'],
          ['0s', 'receipt'],
          ['1s', 'stopped'],
        ]);
        expectObservable(receiptsAt(alice)).toBe([['1s', 'a b']]);
        await bob[command]();
      }));
  }

  it('[T1] stop() sends a waiting batch at once, though an earlier one is still under way', () =>
    withPair({}, async ({ alice, bob, record, intercept, advance, at, expectObservable }) => {
      intercept({ client: bob, route: POSTS, times: 1 }, () => advance('4s'));
      record(bob.consume());
      at('0s', () => say(alice, 'bob', 'a'));
      at('4s', () => say(alice, 'bob', 'b'));
      at('5s', () => bob.stop());

      expectObservable(receiptsAt(alice)).toBe('5s b 1999ms a');
    }));

  it('[T2] waits for the hook of a delivery receipt that it starts', () =>
    withPair({}, async ({ alice, client, record, advance, expectObservable }) => {
      const carol = await client(
        'carol',
        beforeSending('delivered', () => advance('4999ms')),
      );
      record(carol.consume());
      await say(alice, 'carol', 'a');
      await advance('1s');

      expectObservable(settling(carol.stop())).toBe('4999ms (s|)');
      expectObservable(receiptsAt(alice)).toBe('4999ms a');
    }));

  it('[T2] waits for a delivery receipt that is under way', () =>
    withPair({}, async ({ alice, client, record, advance, expectObservable }) => {
      const carol = await client(
        'carol',
        beforeSending('delivered', () => advance('3s')),
      );
      record(carol.consume());
      await say(alice, 'carol', 'a');
      await advance('4s');

      expectObservable(settling(carol.stop())).toBe('2s (s|)');
      expectObservable(receiptsAt(alice)).toBe('2s a');
    }));

  it('[T2] waits 5 s at most, and not again for what an earlier stop() stopped', () =>
    withPair({ bob: beforeSending('delivered', never) }, async ({ alice, bob, record, advance, expectObservable }) => {
      record(bob.consume());
      await say(alice, 'bob', 'a');
      await advance('1s');

      expectObservable(settling(bob.stop())).toBe('5s (s|)');
      await advance('6s');
      bob.startRelaySubscription();
      expectObservable(settling(bob.stop())).toBe('(s|)');
    }));

  /** Carol has `a` in a batch, and finishes her work on `b` after `workLeft`. A receipt's hook takes `hookTakes`. */
  const midWork = (
    { workLeft, hookTakes }: Record<'workLeft' | 'hookTakes', `${number}s`>,
    test: (world: Parameters<Parameters<typeof withPair>[1]>[0] & { carol: Client }) => unknown,
  ) =>
    withPair({}, async (world) => {
      const { alice, client, record, advance } = world;
      const carol = await client(
        'carol',
        beforeSending('delivered', () => advance(hookTakes)),
      );
      record(carol.consume(({ body }) => body === 'b' && advance(workLeft)));
      await say(alice, 'carol', 'a', 'b');
      await advance(0);
      await test({ ...world, carol });
    });

  it('[T3] flushes again for work that completes while it waits', () =>
    midWork({ workLeft: '1s', hookTakes: '2s' }, ({ alice, carol, expectObservable }) => {
      expectObservable(settling(carol.stop())).toBe('4s (s|)');
      expectObservable(receiptsAt(alice)).toBe('2s a 1999ms b');
    }));

  it('[T3] gives all its rounds the one deadline', () =>
    midWork({ workLeft: '1s', hookTakes: '3s' }, ({ alice, carol, expectObservable }) => {
      expectObservable(settling(carol.stop())).toBe('5s (s|)');
      expectObservable(receiptsAt(alice)).toBe('3s a');
    }));

  it('[T4] keeps the batches from stopRelaySubscription()', () =>
    midWork({ workLeft: '1s', hookTakes: '2s' }, ({ alice, carol, at, expectObservable }) => {
      void carol.stop();
      at('1.5s', () => carol.stopRelaySubscription());

      expectObservable(receiptsAt(alice)).toBe('2s a 1999ms b');
    }));

  it('[T4] drops a receipt that joins after the last flush', () =>
    midWork({ workLeft: '3s', hookTakes: '2s' }, ({ alice, carol, expectObservable }) => {
      expectObservable(settling(carol.stop())).toBe('2s (s|)');
      expectObservable(receiptsAt(alice)).toBe('2s a');
    }));

  it('[T5] never sends a receipt whose hook returns after the deadline', () =>
    midWork({ workLeft: '60s', hookTakes: '6s' }, ({ carol, at, requestsOf, expectObservable }) => {
      expectObservable(merge(settling(carol.stop()), requestsOf(carol)), '^ 59s !').toBe('5s s');
      at('5.5s', () => carol.startRelaySubscription());
    }));

  it('[T5] waits past the deadline for a receipt that is inside its relay call', () =>
    withPair({}, async ({ alice, bob, record, intercept, advance, expectObservable }) => {
      intercept({ client: bob, route: POSTS }, () => advance('8s'));
      record(bob.consume());
      await say(alice, 'bob', 'a');
      await advance('1s');

      expectObservable(settling(bob.stop())).toBe('8s (s|)');
      expectObservable(receiptsAt(alice)).toBe('8s a');
    }));

  it('[T5] stops the receipt in a hook while it still waits for the one in its relay call', () =>
    withPair({}, async ({ alice, bob, client, record, intercept, advance, requestsOf, expectObservable }) => {
      const carol = await client(
        'carol',
        beforeSending('delivered', (_, { to }) => to === 'bob' && advance('6s')),
      );
      intercept({ client: carol, route: POSTS }, () => advance('8s'));
      record(carol.consume());
      await Promise.all([say(alice, 'carol', 'a'), say(bob, 'carol', 'b')]);
      await advance('1s');

      expectObservable(requestsOf(carol)).toBe('r', { r: 'alice' });
      expectObservable(settling(carol.stop())).toBe('8s (s|)');
    }));

  it("[T6] ends at the deadline when a receipt's own hook awaits it", () =>
    withPair(
      { bob: beforeSending('delivered', (client) => client.stop()) },
      async ({ alice, bob, record, requestsOf, expectObservable }) => {
        record(bob.consume());
        await say(alice, 'bob', 'a');

        expectObservable(merge(connection(bob), requestsOf(bob))).toBe([
          ['0s', 'connected'],
          ['8s', 'stopped'],
        ]);
      },
    ));

  it('[T7] [T11] does not wait for read or viewed receipts, and aborts them', () =>
    withPair({ bob: beforeSending('viewed', never) }, async ({ alice, bob, intercept, advance, expectObservable }) => {
      intercept({ client: bob, route: POSTS }, 'hung');
      const marks = [bob.markRead(refTo(alice, 'a')), bob.markViewed(refTo(alice, 'a'))].map(refusalOf);
      await advance('1s');

      expectObservable(settling(bob.stop())).toBe('(s|)');
      expectObservable(merge(...marks).pipe(map(({ code }) => code))).toBe('(ee|)', { e: 'CLIENT_STOPPED' });
    }));

  for (const start of ['startRelaySubscription', 'startRetryRequestSubscription'] as const) {
    it(`[T8] refuses and logs ${start}() during stop(), and takes it afterwards`, async () => {
      const logged: object[] = [];
      const logger = { warn: (fields: object) => logged.push(fields), error: () => undefined };
      await withPair(
        { bob: { ...beforeSending('delivered', never), logger } },
        async ({ alice, bob, record, advance, at, expectObservable }) => {
          record(bob.consume());
          await say(alice, 'bob', 'a');
          await advance(0);
          void bob.stop();
          at('1s', () => bob[start]());
          at('7s', () => bob[start]());

          expectObservable(connection(bob)).toBe([
            ['0s', 'connected'],
            ['5s', 'stopped'],
            ['7s', 'connecting'],
            ['7s', 'connected'],
          ]);
        },
      );
      expect(logged).to.eql([{ code: 'SUBSCRIPTION_REFUSED' }]);
    });
  }

  it('[T9] settles an overlapping stop() with the first', () =>
    midWork({ workLeft: '60s', hookTakes: '9s' }, async ({ carol, advance, expectObservable }) => {
      expectObservable(settling(carol.stop())).toBe('5s (s|)');
      await advance('2s');
      expectObservable(settling(carol.stop())).toBe('3s (s|)');
    }));

  it('[T10] clears the retry timer of every kind of receipt, though the client starts again', () =>
    withPair({}, async ({ alice, bob, record, intercept, at, requestsOf, expectObservable }) => {
      intercept({ client: bob, route: POSTS }, 'request-lost');
      record(bob.consume());
      await say(alice, 'bob', 'a');
      at('1s', () => refusalOf(bob.markRead(refTo(alice, 'a'))));
      at('2s', () => refusalOf(bob.markViewed(refTo(alice, 'a'))));
      at('4s', () => bob.stop().then(() => bob.startRelaySubscription()));

      expectObservable(requestsOf(bob)).toBe('1s r 999ms r 999ms r', { r: 'alice' });
    }));

  it('[T10] sets no retry timer for a receipt that fails only later', () =>
    withPair({}, async ({ alice, bob, record, intercept, advance, requestsOf, expectObservable }) => {
      intercept({ client: bob, route: POSTS }, () => advance('7s').then(() => 'request-lost' as const));
      record(bob.consume());
      await say(alice, 'bob', 'a');
      await advance(0);

      expectObservable(requestsOf(bob)).toBe('r', { r: 'alice' });
      await bob.stop();
      bob.startRelaySubscription();
    }));

  it('[T11] makes no request after stop(), even for commands that came as it ended', () =>
    withPair({}, async ({ alice, bob, intercept, traffic, expectObservable }) => {
      intercept({ client: bob, route: POSTS }, 'hung');
      const late: Promise<unknown>[] = [];
      bob.connection$.subscribe(({ state }) => {
        if (state === 'stopped') queueMicrotask(() => late.push(refusalOf(bob.markRead(refTo(alice, 'a')))));
      });
      const sent = refusalOf(bob.send('alice', 'a'));
      await bob.stop();

      expectObservable(traffic({ client: bob }).pipe(map(({ route }) => route)), '1ms ^').toBe('');
      expect(await sent).to.include({ code: 'CLIENT_STOPPED', pending: true });
      expect(await late[0]).to.include({ code: 'CLIENT_STOPPED' });
    }));

  it('[T11] holds the timeout of a running handler until the next start', () =>
    withPair({}, async ({ alice, bob, record, at, expectObservable }) => {
      record(bob.consume((_, { attempt }) => attempt === 1 && never()));
      await say(alice, 'bob', 'a');
      at('1s', () => bob.stop());
      at('10m', () => bob.startRelaySubscription());

      expectObservable(bob.faults$.pipe(map(({ code }) => code))).toBe('12m f', { f: 'HANDLER_FAILED' });
    }));

  it('[T12] acknowledges finished work, starts no more, and records a late handler as done', () =>
    withPair({}, async ({ alice, bob, record, advance, at, expectObservable }) => {
      const started: unknown[] = [];
      record(bob.consume(({ body }) => (started.push(body), body === 'b' && advance('10s'))));
      at('0s', () => say(alice, 'bob', 'a', 'b', 'c'));
      at('1s', () => expectObservable(settling(bob.stop())).toBe('(s|)'));
      at('20s', () => bob.startRelaySubscription());

      expectObservable(receiptsAt(alice, 'relay')).toBe('1s a 18999ms (cb)');
      await advance('19s');
      expect(started).to.eql(['a', 'b']);
      await advance('1m');
      expect(started).to.eql(['a', 'b', 'c']);
    }));

  for (const [takes, closesAt, again] of [
    ['4999ms', '4999ms', ''],
    ['6s', '5s', 'a'],
  ] as const) {
    it(`[T12] close() waits ${closesAt} for a handler that takes ${takes}`, () =>
      withPair({}, async ({ alice, bob, record, advance, restart, expectObservable }) => {
        record(bob.consume(() => advance(takes)));
        await say(alice, 'bob', 'a');
        await advance(0);

        expectObservable(settling(bob.close())).toBe(`${closesAt} (s|)`);
        expectObservable(bodies(await restart(bob))).toBe(again);
      }));
  }

  it('[T1] stopRelaySubscription() waits 5 s for a receipt whose hook hangs, and no longer', () =>
    withPair({ bob: beforeSending('delivered', never) }, async ({ alice, bob, record, advance, expectObservable }) => {
      record(bob.consume());
      await say(alice, 'bob', 'a');
      await advance('1s');

      expectObservable(connection(bob), '^ 1m !').toBe('a 4999ms b', { a: 'connected', b: 'stopped' });
      expectObservable(settling(bob.stopRelaySubscription())).toBe('5s (s|)');
    }));
});
