import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { map, Subject } from 'rxjs';
import { accountIdOf } from 'sealstream/relay';
import { tamper } from '../spec/client/receiving/support.js';
import { cleanUps } from '../spec/relay/support/server.js';
import { refTo, say, withPair } from './sending-helpers.js';

describe('U: wakes', () => {
  const later = cleanUps();

  /** The pair, and each call of a real webhook, as `'bob 1'`. */
  async function withWakes(options, test) {
    const calls$ = new Subject<any>();
    const server = createServer(async (request, response) => (calls$.next(await json(request)), response.end()));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    later(() => server.close().closeAllConnections());
    const wakeWebhook = { url: `http://127.0.0.1:${(server.address() as any).port}/`, secret: 'w'.repeat(32) };
    const nameOf = (id) => ['alice', 'bob'].find((name) => accountIdOf(name) === id);
    const wakes$ = calls$.pipe(map(({ accountId, deviceId }) => `${nameOf(accountId)} ${deviceId}`));
    await withPair({ ...options, relay: { wakeWebhook } }, (world) => test({ ...world, wakes$ }));
  }

  for (const sealedSender of ['preferred', 'disabled'] as const) {
    it(`[U5] wakes for a message, and not for a receipt or a reaction, with sealed sender ${sealedSender}`, () =>
      withWakes({ bob: { sealedSender } }, async ({ alice, bob, wakes$, at, record, expectObservable }) => {
        const got = record(bob.consume());
        await say(alice, 'bob', 'a');
        await alice.stop();
        at('5s', () => Promise.all([bob.markRead(refTo(alice, 'a')), bob.react(got.values[0], '👍')]));
        at('10.5s', () => say(bob, 'alice', 'b'));

        expectObservable(wakes$).toBe([['11s', 'alice 1']]);
      }));
  }

  it("[U5] wakes no own device for a sync copy or a block, and no member for a group's change", () =>
    withWakes({}, async ({ alice, bob, client, wakes$, at, advance, expectObservable }) => {
      const laptop = await client('alice', { linkCode: await alice.devices.createLinkCode() });
      await advance(0);
      await laptop.stop();
      at('1s', () => say(alice, 'bob', 'a'));
      at('2s', () => alice.block('carol'));
      at('3s', () => bob.groups.create({ title: 'Hike', members: ['alice'] }));
      at('10.5s', async () => bob.send((await bob.groups.list())[0], 'b'));

      expectObservable(wakes$).toBe([['11s', 'alice 2']]);
    }));

  it('[U5] wakes the sender for a retry request, and the recipient for the resend', () =>
    withWakes({}, async (world) => {
      const { alice, bob, wakes$, at, record, expectObservable } = world;
      record(bob.consume());
      tamper(world, alice);
      await alice.stopRelaySubscription();
      at('0.5s', () => say(alice, 'bob', 'a'));
      at('2s', () => bob.stop());
      at('5.5s', () => alice.startRelaySubscription());

      expectObservable(wakes$).toBe([
        ['1s', 'alice 1'],
        ['6s', 'bob 1'],
      ]);
    }));
});
