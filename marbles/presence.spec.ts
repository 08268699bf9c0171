import { map } from 'rxjs';
import type { Messenger } from 'sealstream';
import { inWorld, type World } from 'sealstream/testing';

const statesOf = (watcher: Messenger, account: string) => watcher.presence(account).pipe(map(({ state }) => state));

/** Bob shares his presence, and has written to Alice. The clock stands at 0. */
const withContacts = (test: (world: World & Record<'alice' | 'bob', Messenger>) => unknown) =>
  inWorld({ random: () => 0.5 }, async (world) => {
    const [alice, bob] = [await world.client('alice'), await world.client('bob', { sharePresence: true })];
    await bob.send('alice', 'hi');
    await world.advance(0);
    await test({ ...world, alice, bob });
  });

describe('U: presence', () => {
  it('[U3] shows offline 10 s after the last socket closed, and online at once', () =>
    withContacts(({ alice, bob, at, expectObservable }) => {
      at('5s', () => bob.stop());
      at('20s', () => bob.startRelaySubscription());

      expectObservable(statesOf(alice, 'bob')).toBe([
        ['50ms', 'online'],
        ['15s', 'offline'],
        ['20s', 'online'],
      ]);
    }));

  it('[U3] does not flicker when the account reconnects', () =>
    withContacts(({ alice, bob, at, offline, expectObservable }) => {
      at('5s', () => offline(bob, '3s'));
      at('20s', () => bob.stop());
      at('29.9s', () => bob.startRelaySubscription());

      expectObservable(statesOf(alice, 'bob'), '^ 3m !').toBe([['50ms', 'online']]);
    }));

  it('[U3] keeps its last state while the watcher reconnects, and then catches up', () =>
    withContacts(({ alice, bob, at, expectObservable }) => {
      at('2s', () => alice.stopRelaySubscription());
      at('3s', () => bob.stop());
      at('20s', () => alice.startRelaySubscription());
      at('25s', () => bob.startRelaySubscription());

      expectObservable(statesOf(alice, 'bob')).toBe([
        ['50ms', 'online'],
        ['20.05s', 'offline'],
        ['25s', 'online'],
      ]);
    }));

  it('[U3] outlasts a restart of the Relay', () =>
    withContacts(({ alice, bob, at, restartRelay, expectObservable }) => {
      at('5s', () => restartRelay({ downFor: '2s' }));
      at('30s', () => bob.stop());

      expectObservable(statesOf(alice, 'bob')).toBe([
        ['50ms', 'online'],
        ['40s', 'offline'],
      ]);
    }));

  it('[U3] shows offline 90 s after the last renewal, if the Relay died without a word', () =>
    withContacts(({ alice, bob, at, offline, restartRelay, expectObservable }) => {
      at('35s', () => restartRelay({ crash: true, downFor: '2s' }));
      at('36s', () => offline(bob));

      expectObservable(statesOf(alice, 'bob')).toBe([
        ['50ms', 'online'],
        ['120s', 'offline'],
      ]);
    }));

  it('[U3] puts the watches of 50 ms in one frame, and ends them when nobody listens', () =>
    withContacts(({ alice, at, traffic, expectObservable }) => {
      const frames$ = traffic({ route: 'frame/watch' }).pipe(
        map(({ body }: any) => `+${body.add.length} -${body.remove.length}`),
      );
      const watches: { unsubscribe(): void }[] = [];
      at('1s', () => watches.push(alice.presence('bob').subscribe()));
      at('1.04s', () => watches.push(alice.presence('alice').subscribe(), alice.presence('Bob').subscribe()));
      at('2s', () => watches.shift()?.unsubscribe());
      at('3s', () => watches.forEach((watch) => watch.unsubscribe()));

      expectObservable(frames$).toBe([
        ['1.05s', '+2 -0'],
        ['3.05s', '+0 -2'],
      ]);
    }));
});
