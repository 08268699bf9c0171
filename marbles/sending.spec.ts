import { expect } from 'chai';
import { map } from 'rxjs';
import type { Client } from 'sealstream';
import { beforeSending, bodies, numbers, POSTS, refusalOf, say, withPair } from './sending-helpers.js';

const states = (client: Client) => client.outbox$.pipe(map(({ state }) => state));

describe('S: sending', () => {
  it('[S9] posts again with backoff, and delivers in call order', () =>
    withPair({}, ({ alice, bob, intercept, requestsOf, expectObservable }) => {
      intercept({ client: alice, route: POSTS, times: 7 }, 'request-lost');
      for (const text of 'abc') void alice.enqueue('bob', text);

      const seconds = [0, 0.5, 1.5, 3.5, 7.5, 15.5, 30.5, 45.5];
      expectObservable(requestsOf(alice)).toBe(seconds.map((at) => [`${at}s`, 'bob bob bob']));
      expectObservable(bodies(bob)).toBe('45.5s (abc)');
    }));

  it('[S9] lets no stuck recipient delay another', () =>
    withPair({}, async ({ alice, bob, client, intercept, at, expectObservable }) => {
      const carol = await client('carol');
      intercept({ client: alice, route: POSTS, times: 1 }, 'hung');
      at('0s', () => alice.enqueue('bob', 'b'));
      at('1s', () => alice.send('carol', 'c'));

      expectObservable(bodies(carol)).toBe('1s c');
      expectObservable(bodies(bob)).toBe('30.5s b');
    }));

  it('[S9] cuts its wait short when the socket is back', () =>
    withPair({}, async ({ alice, bob, intercept, offline, at, expectObservable }) => {
      intercept({ client: alice, route: POSTS, times: 6 }, 'request-lost');
      await alice.enqueue('bob', 'a');
      at('20s', () => offline(alice)());

      expectObservable(bodies(bob)).toBe('20.5s a');
    }));

  it('[S9] keeps an offline first contact in order, and posts it after a restart', () =>
    withPair({}, async ({ alice, bob, offline, crash, restart, at, expectObservable }) => {
      const reconnect = offline(alice);
      expect(await refusalOf(alice.send('bob', 'a'))).to.include({ code: 'RELAY_UNREACHABLE', pending: true });
      await alice.enqueue('bob', 'b');
      crash(alice);
      at('1m', () => (reconnect(), restart(alice)));

      expectObservable(bodies(bob)).toBe('1m (ab)');
    }));

  it('[S9] gives up after 24 hours', () =>
    withPair({}, async ({ alice, intercept, record, fastForward, expectObservable }) => {
      intercept({ client: alice, route: POSTS }, { status: 503, code: 'RELAY_UNAVAILABLE', retryAfter: 60 });
      const faults = record(alice.faults$);
      expectObservable(states(alice)).toBe([
        ['0s', 'pending'],
        ['24h', 'failed'],
      ]);
      await alice.enqueue('bob', 'a', { clientMessageId: 'a' });
      await fastForward('24h');

      expect(faults.values.at(-1)).to.include({ code: 'SEND_EXPIRED', clientMessageId: 'a' });
    }));

  it('[S9] encrypts again, under the same id and in order, when the device set is refused', () =>
    withPair({}, async ({ alice, bob, intercept, requestsOf, expectObservable }) => {
      const stale = { refused: { code: 'STALE_DEVICES' } };
      intercept({ client: alice, route: POSTS, times: 1 }, { body: { results: [stale, stale] } });

      expectObservable(requestsOf(alice)).toBe('(rr)', { r: 'bob bob' });
      expectObservable(bob.consume().pipe(map(({ clientMessageId }) => clientMessageId))).toBe('(ab)');
      await say(alice, 'bob', 'a', 'b');
    }));

  it('[S9] posts what its hook has passed, however steadily more sends come', () =>
    withPair({}, async ({ bob, client, advance, at, record }) => {
      const carol = await client(
        'carol',
        beforeSending('message', () => advance('1s')),
      );
      const received = record(bodies(bob));
      numbers(20).forEach((text) => at(Number(text) * 900, () => carol.send('bob', text)));
      await advance('1m');

      expect(received.values).to.eql(numbers(20));
      expect(received.timeline[0]).to.eql([1000, '0']);
    }));

  it('[S6] resolves after the Relay has answered and the record is complete', () =>
    withPair({}, async ({ alice, intercept, advance, record, now, expectObservable }) => {
      intercept({ client: alice, route: POSTS }, () => advance('2s'));
      const seen = record(states(alice));
      expectObservable(states(alice)).toBe('p 1999ms s', { p: 'pending', s: 'sent' });
      await alice.send('bob', 'a');

      expect([now(), seen.values]).to.eql([2000, ['pending', 'sent']]);
    }));
});
