import { expect } from 'chai';
import { firstValueFrom } from 'rxjs';
import { type ClientOptions, createClient, memoryStore } from 'sealstream';
import { startRelay } from 'sealstream/relay';
import { bodies, receiptsAt, refusalOf, say, withPair } from '../../marbles/sending-helpers.js';

const LIMIT = 131_072;

describe('what a send takes', () => {
  it('delivers every body exactly as it was sent', () =>
    withPair({}, async ({ alice, bob, record, advance }) => {
      const received = record(bodies(bob));
      const texts = ['', ' \n', '\0', '\uFEFFe\u0301 😀', 'half \uD83D', 'x'.repeat(LIMIT), 'é'.repeat(LIMIT / 2)];
      const bytes = [
        new Uint8Array(),
        Uint8Array.of(0, 255, 0),
        new Uint8Array(LIMIT).fill(7),
        Uint8Array.of(1, 2, 3).subarray(1),
      ];
      const reused = Buffer.from('ab');
      const sent = Promise.all([...texts, ...bytes, reused].map((body) => alice.send('bob', body)));
      reused.fill(0);
      await sent;
      await advance(0);

      expect(received.values).to.eql([...texts, ...bytes, Uint8Array.of(97, 98)]);
    }));

  it('keeps ids and content types as they are, up to 128 and 256 characters', () =>
    withPair({}, async ({ alice, bob, record, advance }) => {
      const [received, delivered] = [record(bob.consume()), record(receiptsAt(alice))];
      const ids = ['i'.repeat(128), 'a\0b', 'a\0c', '\uD800', '\uD801', '1', '1.0', '__proto__'];
      const contentType = 't'.repeat(256);
      for (const clientMessageId of ids) await alice.send('bob', 'hi', { clientMessageId, contentType });
      await advance('3s');

      expect(received.values.map(({ clientMessageId }) => clientMessageId)).to.eql(ids);
      expect(received.values[0]).to.include({ contentType });
      expect(delivered.values).to.eql([ids.join(' ')]);
    }));

  it('refuses bad input at once, with the cause, and changes nothing', () =>
    withPair({}, async ({ alice, record, traffic }) => {
      const [requests, changes] = [record(traffic()), record(alice.outbox$)];
      const cases: [unknown[], string, string][] = [
        [['bob', 'x'.repeat(LIMIT + 1)], 'MESSAGE_TOO_LARGE', '131073 bytes'],
        [['bob', 'é'.repeat(LIMIT / 2 + 1)], 'MESSAGE_TOO_LARGE', '131074 bytes'],
        [['bob', new Uint8Array(LIMIT + 1)], 'MESSAGE_TOO_LARGE', 'limit is 131072'],
        [['bob', { text: 'hi' }], 'INVALID_ARGUMENT', 'string or a Uint8Array'],
        [['bob'], 'INVALID_ARGUMENT', 'string or a Uint8Array'],
        [[' ', 'hi'], 'INVALID_ARGUMENT', 'is empty'],
        [['n'.repeat(129), 'hi'], 'INVALID_ARGUMENT', 'longer than 128'],
        [[null, 'hi'], 'INVALID_ARGUMENT', 'account name'],
        [[{}, 'hi'], 'INVALID_ARGUMENT', 'groupId'],
        [['bob', 'hi', null], 'INVALID_ARGUMENT', 'must be an object'],
        [['bob', 'hi', { id: 'a' }], 'INVALID_ARGUMENT', 'Unknown send option "id"'],
        [['bob', 'hi', { clientMessageId: '' }], 'INVALID_ARGUMENT', '1 to 128'],
        [['bob', 'hi', { clientMessageId: 'i'.repeat(129) }], 'INVALID_ARGUMENT', '1 to 128'],
        [['bob', 'hi', { contentType: 't'.repeat(257) }], 'INVALID_ARGUMENT', '0 to 256'],
        [['bob', 'hi', { ephemeral: 'yes' }], 'INVALID_ARGUMENT', 'true or false'],
      ];
      for (const command of [alice.send, alice.enqueue]) {
        for (const [args, code, cause] of cases) {
          const error = await refusalOf(Reflect.apply(command, alice, args));
          expect(error).to.include({ code, retryable: false }).and.to.have.property('clientMessageId');
          expect(error.message).to.include(cause);
        }
      }
      expect((await refusalOf(alice.enqueue('bob', '', { ephemeral: true }))).message).to.include('Use send()');
      for (const messages of [undefined, [null], [{ clientMessageId: 'a' }]])
        expect(await refusalOf(alice.markRead(messages as never))).to.include({ code: 'INVALID_ARGUMENT' });
      expect([requests.values, changes.values]).to.eql([[], []]);
    }));

  it('names an unknown recipient, and takes the same id once they exist', () =>
    withPair({}, async ({ alice, client, now }) => {
      const error = await refusalOf(say(alice, 'carol', 'a'));
      expect(error).to.include({ code: 'UNKNOWN_ACCOUNT', retryable: false }).and.not.to.have.property('pending');
      expect([error.message, now()]).to.eql(['The Relay has no account named "carol"', 0]);

      const carol = await client('carol');
      await say(alice, 'carol', 'a');
      expect(await firstValueFrom(bodies(carol))).to.equal('a');
    }));

  it('knows a name of any script, trimmed, normalised and without case', () =>
    withPair({}, async ({ alice, client }) => {
      for (const [registered, addressed, reported] of [
        [' Rene\u0301@Example.com ', 'RENÉ@example.COM', 'rené@example.com'],
        ['😀'.repeat(128), '😀'.repeat(128), '😀'.repeat(128)],
      ] as const) {
        const other = await client(registered);
        await say(alice, addressed, reported.slice(0, 2));
        await say(other, 'ALICE', 'b');

        expect(other.account).to.equal(reported);
        expect((await firstValueFrom(alice.consume())).sender.account).to.equal(reported);
      }
    }));
});

describe('what createClient takes', () => {
  let relay: Awaited<ReturnType<typeof startRelay>>;
  before(async () => (relay = await startRelay({ port: 0, database: ':memory:' })));
  after(() => relay.close());
  const open = (options: object) =>
    createClient({ relayUrl: relay.url, account: 'bob', store: memoryStore(), ...options });

  it('takes a relayUrl with a trailing slash, or as ws://', async () => {
    const urls = [`${relay.url}/`, relay.url.replace('http', 'ws')];
    const [one, two] = await Promise.all(urls.map((relayUrl, index) => open({ relayUrl, account: `user${index}` })));
    try {
      await one!.send('user1', 'hi');
      expect(await firstValueFrom(bodies(two!))).to.equal('hi');
    } finally {
      await Promise.all([one!.close(), two!.close()]);
    }
  });

  it('refuses bad options, and names the cause', async () => {
    const bare = relay.url.replace('http://', '');
    const cases: [object, string][] = [
      [{ relayUrl: bare }, `://${bare}`],
      [{ relayUrl: undefined }, 'exactly one of `relayUrl` and `relay`'],
      [{ relayUrl: undefined, relay: {} }, 'send, subscribe, keys.register'],
      [{ account: undefined }, 'account name must be a string'],
      [{ store: 'bob.db' }, 'sqliteStore() or memoryStore()'],
      [{ autostart: false }, 'Unknown client option "autostart"'],
      [{ hooks: { onMessage() {} } }, 'Unknown hook "onMessage"'],
      [{ hooks: { onReceipt: true } }, '`onReceipt` must be a function'],
      [{ sealedSender: true }, "'preferred', 'required', 'disabled'"],
      [{ identityPolicy: 'trust' }, "'block', 'trust-and-report'"],
      [{ handlerTimeoutMs: Infinity }, '`handlerTimeoutMs` must be a whole number'],
      [{ maxPendingSends: 0 }, '`maxPendingSends` must be a whole number'],
      [{ logger: {} }, 'warn, error'],
    ];
    for (const [options, cause] of cases) {
      const error = await refusalOf(open(options));
      expect(error.code).to.equal('INVALID_ARGUMENT');
      expect(error.message).to.include(cause);
    }
    expect(await refusalOf(createClient(undefined as never))).to.include({ code: 'INVALID_ARGUMENT' });
  });

  it('runs no hook and emits no event in the task in which it resolves, though work is waiting', () =>
    withPair({}, async ({ alice, bob, offline, restart, advance }) => {
      await say(alice, 'bob', 'a');
      await advance(0);
      const reconnect = offline(bob);
      await bob.enqueue('alice', 'b');
      await bob.close();
      reconnect();
      const calls: string[] = [];
      const names = ['onMessageDecrypted', 'onMessageEncrypted', 'onBatchStart'];
      const hooks: ClientOptions['hooks'] = Object.fromEntries(names.map((name) => [name, () => calls.push(name)]));
      const { messages$, outbox$ } = await restart(bob, { hooks });
      for (let turn = 0; turn < 1000; turn++) await Promise.resolve();

      expect(calls).to.eql([]);
      expect(await Promise.all([firstValueFrom(messages$), firstValueFrom(outbox$)])).to.have.length(2);
      expect(calls).to.include.members(names.slice(0, 2));
    }));
});
