import { expect } from 'chai';
import { map } from 'rxjs';
import { beforeSending, bodies, never, numbers, POSTS, receiptsAt, refTo, say, withPair } from './sending-helpers.js';

/** Alice has a session with each of these, and a message for each waits behind a Relay that loses her posts. */
async function waitingFor({ alice, client, intercept, advance }, count) {
  const names = numbers(count).map((index) => `peer${index}`);
  const peers = [];
  for (const name of names) peers.push(await client(name, { deliveryReceipts: 'off' }));
  for (const name of names) await alice.send(name, 'first');
  const mend = intercept({ client: alice, route: POSTS }, 'request-lost');
  await Promise.all(names.map((name) => alice.enqueue(name, 'second')));
  await advance(0);
  return { peers, mend };
}

const sentBy = (client) => client.outbox$.pipe(map(({ state }) => state));

describe('outages', () => {
  it('[S10] probes once a second for all recipients, and all resume when a probe succeeds', () =>
    withPair({}, async (world) => {
      const { alice, at, requestsOf, expectObservable } = world;
      const { mend } = await waitingFor(world, 6);
      at('4s', mend);

      const probes = requestsOf(alice).pipe(map(() => 'p'));
      expectObservable(probes, '^ 4s !').toBe('500ms p 999ms p 999ms p 999ms p');
      expectObservable(sentBy(alice)).toBe('4.5s (ssssss)', { s: 'sent' });
    }));

  it('[S10] resumes all recipients when a socket opens', () =>
    withPair({}, async (world) => {
      const { alice, at, offline, expectObservable } = world;
      const { mend } = await waitingFor(world, 3);
      at('600ms', () => (mend(), offline(alice)()));

      expectObservable(sentBy(alice)).toBe('1.1s (sss)', { s: 'sent' });
    }));

  it('[S9] starts its backoff afresh after a post that succeeded', () =>
    withPair({}, async ({ alice, bob, intercept, advance, at, expectObservable }) => {
      // The fifth try succeeds slowly. The post that was queued behind it then fails once.
      let tries = 0;
      intercept({ client: alice, route: POSTS }, async () => {
        if (++tries === 5) await advance('1s');
        else if (tries < 7) return 'request-lost';
      });
      await alice.enqueue('bob', 'a');
      at('8s', () => alice.enqueue('bob', 'b'));

      expectObservable(bodies(bob)).toBe('8.5s a 499ms b');
    }));

  it('[R6] keeps a receipt owed through an outage, and batches it at the next connection', () =>
    withPair({}, async ({ alice, bob, record, offline, at, expectObservable }) => {
      record(bob.consume());
      await say(alice, 'bob', 'a');
      at('1s', () => offline(bob, '60s'));

      // Bob's socket is back at 61.5 s.
      expectObservable(receiptsAt(alice), '^ 2m !').toBe('64.5s a');
    }));

  it('[R6] keeps a receipt owed through a crash, and batches it at the next start', () =>
    withPair({}, async ({ alice, bob, record, crash, restart, at, expectObservable }) => {
      record(bob.consume());
      await say(alice, 'bob', 'a');
      at('1s', () => crash(bob));
      at('10s', () => restart(bob));

      expectObservable(receiptsAt(alice)).toBe('13s a');
    }));

  it('[R6] keeps a read receipt owed too', () =>
    withPair({}, async ({ alice, bob, offline, crash, restart, at, expectObservable }) => {
      await say(alice, 'bob', 'a');
      const reconnect = offline(bob);
      await bob.markRead(refTo(alice, 'a')).catch(() => undefined);
      crash(bob);
      at('10s', () => (reconnect(), restart(bob)));

      expectObservable(receiptsAt(alice, 'read')).toBe('13s a');
    }));

  it('[R6] owes no receipt that a hook refused, or that stop() gave up', async () => {
    for (const hook of [() => Promise.reject(new Error('no')), never]) {
      await withPair({ bob: beforeSending('delivered', hook) }, async (world) => {
        const { alice, bob, record, restart, at, expectObservable } = world;
        record(bob.consume());
        await say(alice, 'bob', 'a');
        at('40s', () => restart(bob, { hooks: {} }));

        expectObservable(receiptsAt(alice), '^ 2m !').toBe('');
      });
    }
  });

  it('[R6] owes a receipt for 14 days', () =>
    withPair({}, async ({ alice, bob, record, intercept, advance, fastForward }) => {
      const receipts = record(receiptsAt(alice));
      const mend = intercept({ client: bob, route: POSTS }, 'request-lost');
      record(bob.consume());
      await say(alice, 'bob', 'a');
      await fastForward('13d');
      await say(alice, 'bob', 'b');
      await fastForward('2d');
      mend();
      await advance('2h');

      expect(receipts.values).to.eql(['b']);
    }));
});
