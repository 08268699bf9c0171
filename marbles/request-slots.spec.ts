import { expect } from 'chai';
import { from, map } from 'rxjs';
import { bodies, POSTS, postsOf, refusalOf, say, withPair } from './sending-helpers.js';

const OTHERS = ['c', 'd', 'e', 'f', 'g'];

describe('H: requests that carry posts', () => {
  it('[H4] has 4 slots, first come, first served', () =>
    withPair({}, async ({ alice, client, intercept, advance, at, requestsOf, expectObservable }) => {
      for (const name of OTHERS) await client(name);
      intercept({ client: alice, route: POSTS }, () => advance('10s'));
      ['bob', ...OTHERS].forEach((name, index) => at(`${index}s`, () => alice.send(name, 'hi')));

      // The fifth and the sixth wait together, and so share the first slot that comes free.
      expectObservable(requestsOf(alice)).toBe([
        ['0s', 'bob'],
        ['1s', 'c'],
        ['2s', 'd'],
        ['3s', 'e'],
        ['10s', 'f g'],
      ]);
    }));

  it('[H4] serves waiting requests in order, and starts their deadline with their slot', () =>
    withPair({}, async ({ alice, client, intercept, advance, at, requestsOf, expectObservable }) => {
      for (const name of OTHERS) await client(name, { acceptSealedFromAnyone: true });
      intercept({ client: alice, route: POSTS }, () => advance('29s'));
      ['bob', ...OTHERS].forEach((name, index) => at(`${index}s`, () => alice.send(name, 'hi')));

      expectObservable(requestsOf(alice)).toBe([
        ['0s', 'bob'],
        ['1s', 'c'],
        ['2s', 'd'],
        ['3s', 'e'],
        ['29s', 'f'],
        ['30s', 'g'],
      ]);
    }));

  it('[H4] frees a slot and its recipient at the deadline, and then carries the unfinished post first', () =>
    withPair({}, async ({ alice, bob, intercept, at, record, traffic, advance, requestsOf, expectObservable }) => {
      const keys = record(
        traffic({ client: alice, route: POSTS }).pipe(map((each) => postsOf(each).map(({ key }) => key))),
      );
      intercept({ client: alice, route: POSTS, times: 1 }, 'hung');
      at('0s', () => refusalOf(alice.send('bob', 'a')));
      at('1s', () => alice.send('bob', 'b'));

      expectObservable(requestsOf(alice)).toBe([
        ['0s', 'bob'],
        ['30s', 'bob bob'],
      ]);
      expectObservable(bodies(bob)).toBe('30s (ab)');
      await advance('31s');
      expect(keys.values[1]?.[0]).to.equal(keys.values[0]?.[0]);
    }));

  it('[H4] needs no slot for a lookup, a token, a pull or an acknowledgment', () =>
    withPair({}, async ({ alice, bob, client, intercept, advance, record, traffic, expectObservable }) => {
      for (const name of OTHERS) await client(name);
      await advance('290s');
      intercept({ client: alice, route: POSTS, times: 4 }, 'hung');
      for (const name of OTHERS.slice(0, 4)) await Promise.all([alice.enqueue(name, 'hi'), advance('3s')]);
      const routes = record(traffic({ client: alice }).pipe(map(({ route }) => route)));
      const reopen = intercept({ client: alice, route: 'mailbox/connect' }, 'request-lost');
      intercept({ client: alice, route: 'mailbox/pull', times: 1 }, { status: 401, code: 'UNAUTHORIZED' });
      intercept({ client: alice, route: 'frame/durable-message', times: 1 }, 'request-lost');
      await bob.send('alice', 'a');

      expectObservable(bodies(alice)).toBe('2s a');
      await advance('3s');
      expect(routes.values).to.include.members(['connection', 'auth/token', 'mailbox/pull', 'mailbox/acknowledge']);
      expect(routes.values).not.to.include('delivery/send');
      reopen();
    }));

  it('[H1] rejects a send() 30 s after its request started, and keeps it pending', () =>
    withPair({}, async ({ alice, intercept, expectObservable }) => {
      intercept({ client: alice, route: POSTS, times: 1 }, 'hung');
      const refused = refusalOf(say(alice, 'bob', 'a'));

      expectObservable(from(refused).pipe(map(({ code }) => code))).toBe('30s (e|)', { e: 'RELAY_UNREACHABLE' });
      const error = await refused;
      expect(error.message).to.equal('Signal Protocol Relay request could not be completed');
      expect((error.cause as Error).message).to.equal('Signal Protocol Relay request timed out');
      expect(error).to.include({ pending: true, retryable: false, clientMessageId: 'a' });
    }));

  it('[H6] posts again only after Retry-After, whatever happens meanwhile', () =>
    withPair({}, async ({ alice, intercept, offline, at, requestsOf, expectObservable }) => {
      intercept({ client: alice, route: POSTS, times: 1 }, { status: 429, code: 'RATE_LIMITED', retryAfter: 45 });
      at('5s', () => offline(alice, '1s'));
      at('20s', () => alice.send('bob', 'b'));

      expectObservable(requestsOf(alice)).toBe([
        ['0s', 'bob'],
        ['45s', 'bob bob'],
      ]);
      expect(await refusalOf(alice.send('bob', 'a'))).to.include({ pending: true, retryAfterMs: 45_000 });
    }));

  it('[H6] holds a receipt back for a Retry-After of more than 5 s', () =>
    withPair({}, async ({ alice, bob, intercept, record, requestsOf, expectObservable }) => {
      intercept({ client: bob, route: POSTS, times: 1 }, { status: 429, code: 'RATE_LIMITED', retryAfter: 20 });
      record(bob.consume());
      await alice.send('bob', 'a');

      expectObservable(requestsOf(bob)).toBe('3s a 19999ms a', { a: 'alice' });
    }));
});
