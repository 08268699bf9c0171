import { expect } from 'chai';
import { distinctUntilChanged, firstValueFrom, map } from 'rxjs';
import { withPair } from './sending-helpers.js';

const history = { history: true };
const both = { alice: history, bob: history };
const count = (client, of) =>
  client.conversations.timeline(of).pipe(
    map(({ length }) => String(length)),
    distinctUntilChanged(),
  );

describe('disappearing messages', () => {
  it('[V5] go after the Relay accepted them for the sender, and after they were read for the recipient, offline too', () =>
    withPair(both, async ({ alice, bob, at, offline, expectObservable }: any) => {
      at('2s', () => alice.enqueue('bob', 'a', { expiresInMs: 20_000 }));
      at('5s', () => [alice, bob].forEach((client) => offline(client)));
      at('30s', () => bob.conversations.markRead('alice'));

      expectObservable(count(alice, 'bob')).toBe('0 1999ms 1 19999ms 0');
      expectObservable(count(bob, 'alice')).toBe('0 1999ms 1 47999ms 0');
    }));

  it('[V5] do not count the time in the outbox', () =>
    withPair(both, async ({ alice, at, intercept, expectObservable }: any) => {
      at('3s', intercept({ client: alice, route: 'delivery/send' }, 'request-lost'));
      await alice.enqueue('bob', 'a', { expiresInMs: 1000 });

      expectObservable(count(alice, 'bob')).toBe('1 4499ms 0');
    }));

  it('[V5] go at the same time on a device that hears late of the send, or of the reading', () =>
    withPair(both, async ({ alice, bob, client, advance, at, expectObservable }: any) => {
      const link = async (to) => client(to.account, { ...history, linkCode: await to.devices.createLinkCode() });
      const [tablet, laptop] = [await link(alice), await link(bob)];
      await advance(0);
      await tablet.stopRelaySubscription();
      await alice.send('bob', 'a', { expiresInMs: 20_000 });
      await advance(0);
      await laptop.stopRelaySubscription();
      at('5s', () => bob.conversations.markRead('alice'));
      at('12s', () => [tablet, laptop].forEach((device) => device.startRelaySubscription()));

      expectObservable(count(tablet, 'bob')).toBe('0 11999ms 1 7999ms 0');
      expectObservable(count(laptop, 'alice')).toBe('1 24999ms 0');
    }));

  it('[V5] count from a reading that another device made offline', () =>
    withPair(both, async ({ alice, bob, client, advance, at, intercept, expectObservable }: any) => {
      const laptop = await client('bob', { ...history, linkCode: await bob.devices.createLinkCode() });
      await alice.send('bob', 'a', { expiresInMs: 20_000 });
      await advance(0);
      at('3s', intercept({ client: bob, route: 'delivery/send' }, 'request-lost'));
      await bob.conversations.markRead('alice');

      expectObservable(count(laptop, 'alice')).toBe('1 19999ms 0');
    }));

  it('[V5] keep their time across a restart', () =>
    withPair(both, async ({ alice, crash, restart, advance, expectObservable }: any) => {
      await alice.send('bob', 'a', { expiresInMs: 20_000 });
      crash(alice);
      await advance('15s');

      expectObservable(count(await restart(alice), 'bob')).toBe('1 4999ms 0');
    }));

  it("[V5] follow the device's clock when it jumps, within 10 s", () =>
    withPair(both, async ({ alice, at, jumpWallClock, expectObservable }: any) => {
      await alice.send('bob', 'a', { expiresInMs: 3_600_000, requestReceipt: false });
      at('4s', () => jumpWallClock(alice, '1h'));

      expectObservable(count(alice, 'bob')).toBe('1 9999ms 0');
    }));

  it('[V5] are left out of every query of a client that is stopped, and so has not erased them', () =>
    withPair(both, async ({ alice, advance }: any) => {
      await alice.send('bob', 'lasting word');
      await alice.send('bob', 'fleeting word', { expiresInMs: 20_000 });
      await alice.stop();
      const { list$, timeline, search } = alice.conversations;
      const shown = async () => {
        const [[{ last }], entries]: any[] = [
          await firstValueFrom(list$),
          await firstValueFrom(timeline('bob', { limit: 1 })),
        ];
        return [last, ...entries, ...(await search('word', { limit: 1 }))].map(({ body }) => body[0]).join('');
      };

      await advance(19_999);
      expect(await shown()).to.equal('fff');
      await advance(1);
      expect(await shown()).to.equal('lll');
    }));

  it('[V5] give an app without a history their timer', () =>
    withPair({}, async ({ alice, bob, expectObservable }) => {
      await alice.send('bob', 'a', { expiresInMs: 7 });

      expectObservable(bob.consume().pipe(map(({ expiresInMs }) => String(expiresInMs)))).toBe('7');
    }));
});
