import { filter, map } from 'rxjs';
import { bodies, POSTS, withPair } from './sending-helpers.js';

const failures = (client) =>
  client.outbox$.pipe(
    filter(({ state }) => state === 'failed'),
    map(({ code }) => code),
  );

describe('deadlines', () => {
  it('[S12] fails a send at its deadline, and never posts it afterwards', () =>
    withPair({}, async ({ alice, bob, intercept, at, expectObservable }) => {
      at('11s', intercept({ client: alice, route: POSTS }, 'request-lost'));
      await alice.enqueue('bob', 'a', { deliverWithinMs: 10_000 });
      await alice.enqueue('bob', 'b');

      expectObservable(failures(alice)).toBe('10s x', { x: 'SEND_EXPIRED' });
      expectObservable(bodies(bob)).toBe('15.5s b');
    }));

  it('[S12] leaves the Relay only the time that the outbox has not used', () =>
    withPair({}, async ({ alice, bob, intercept, at, expectObservable }) => {
      await bob.stopRelaySubscription();
      at('7s', intercept({ client: alice, route: POSTS }, 'request-lost'));
      await alice.enqueue('bob', 'a', { deliverWithinMs: 10_000 });
      await alice.enqueue('bob', 'b', { deliverWithinMs: 10_002 });
      at('10001ms', () => bob.startRelaySubscription());

      expectObservable(bodies(bob)).toBe('10001ms b');
    }));

  it('[S12] [F21] counts a send’s 24 hours in elapsed time, whatever is done to the clock', () =>
    withPair({}, async ({ alice, bob, jumpWallClock, intercept, at, expectObservable }) => {
      jumpWallClock(alice, '-3d');
      at('3s', intercept({ client: alice, route: POSTS }, 'request-lost'));
      await alice.enqueue('bob', 'a');
      at('1s', () => jumpWallClock(alice, '6d'));

      expectObservable(failures(alice)).toBe('');
      expectObservable(bodies(bob)).toBe('3.5s a');
    }));
});
