import { mkdtemp, readdir, readFile, rm } from 'node:fs/promises';
import { createServer, request } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Database } from '@signalapp/sqlcipher';
import { expect } from 'chai';
import { firstValueFrom, map } from 'rxjs';
import { createClient, memoryStore } from 'sealstream';
import { startRelay } from 'sealstream/relay';
import { POSTS, refTo, refusalOf, say, withPair } from '../../marbles/sending-helpers.js';
import { accountIdOf } from '../../src/wire/account-name.js';

const required = { sealedSender: 'required' } as const;
const refusing = { status: 403, code: 'SEALED_SENDER_REFUSED' };

describe('sealed sender', () => {
  for (const answer of ['reply', 'receipt']) {
    it(`[R3] begins after the first ${answer}`, () =>
      withPair(
        { bob: { deliveryReceipts: answer === 'reply' ? 'off' : 'auto' } },
        async ({ alice, bob, record, advance }) => {
          const received = record(bob.consume().pipe(map(({ arrivedSealed }) => arrivedSealed)));
          await say(alice, 'bob', 'a');
          await say(alice, 'bob', 'b');
          await advance('3s');
          if (answer === 'reply') await say(bob, 'alice', 'reply');
          await advance(0);
          await say(alice, 'bob', 'c');
          await advance(0);

          expect(received.values).to.eql([false, false, true]);
        },
      ));
  }

  it("is never used under 'disabled'", () =>
    withPair({ alice: { sealedSender: 'disabled' }, bob: { acceptSealedFromAnyone: true } }, async ({ alice, bob }) => {
      await say(alice, 'bob', 'a');
      expect(await firstValueFrom(bob.consume())).to.include({ arrivedSealed: false });
    }));

  it("falls back under 'preferred' when the Relay refuses the access key", () =>
    withPair({}, async ({ alice, bob, intercept, advance }) => {
      await say(bob, 'alice', 'hello');
      await advance(0);
      intercept({ route: 'sealed/send' }, refusing);
      await say(alice, 'bob', 'a');

      expect(await firstValueFrom(bob.consume())).to.include({ body: 'a', arrivedSealed: false });
    }));

  it("never falls back under 'required', for any kind of send", () =>
    withPair({ alice: required }, async ({ alice, bob, intercept, record, traffic, advance }) => {
      const identified = record(traffic({ client: alice, route: 'delivery/send' }));
      record(alice.consume());
      expect(await refusalOf(say(alice, 'bob', 'a'))).to.include({ code: 'SEALED_SENDER_REFUSED' });
      await say(bob, 'alice', 'hello');
      await advance(0);
      await say(alice, 'bob', 'a');

      intercept({ route: 'sealed/send' }, refusing);
      const sends = [
        say(alice, 'bob', 'b'),
        alice.send('bob', '', { ephemeral: true }),
        alice.markRead(refTo(bob, 'hello')),
      ];
      for (const error of await Promise.all(sends.map(refusalOf)))
        expect(error).to.include({ code: 'SEALED_SENDER_REFUSED' });
      await advance('1m');
      expect(identified.values).to.eql([]);
    }));

  it("posts no identified leftover of the outbox, once the client starts with 'required'", () =>
    withPair({}, async ({ alice, intercept, restart, record, traffic }) => {
      intercept({ route: POSTS, times: 1 }, 'request-lost');
      await refusalOf(say(alice, 'bob', 'a'));
      const identified = record(traffic({ client: alice, route: 'delivery/send' }));
      await refusalOf(say(await restart(alice, required), 'bob', 'a'));

      expect(identified.values).to.eql([]);
    }));

  it("lets two 'required' clients meet when one accepts sealed mail from anyone", () =>
    withPair({ alice: required, bob: { ...required, acceptSealedFromAnyone: true } }, async ({ alice, bob }) => {
      await say(alice, 'bob', 'a');
      expect(await firstValueFrom(bob.consume())).to.deep.include({
        arrivedSealed: true,
        sender: { account: 'alice', deviceId: 1 },
      });
      await say(bob, 'alice', 'b');
      expect(await firstValueFrom(alice.consume())).to.include({ body: 'b', arrivedSealed: true });
    }));

  it('renews its 7-day certificate when 2 days are left', () =>
    withPair({ bob: { acceptSealedFromAnyone: true } }, async ({ alice, record, traffic, fastForward }) => {
      const renewals = record(traffic({ client: alice, route: 'auth/certificate' }));
      const counts = [];
      for (const wait of ['0s', '119h', '2h'] as const) {
        await fastForward(wait);
        await alice.send('bob', 'hi');
        counts.push(renewals.values.length);
      }
      expect(counts).to.eql([1, 1, 2]);
    }));
});

describe('sealed sender, on real sockets', () => {
  const cleanUps: (() => unknown)[] = [];
  afterEach(async () => {
    for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
  });

  /** A proxy that notes what each connection carried. */
  async function observe(relayUrl: string) {
    const seen: { socket: Socket; path: string; text: string }[] = [];
    const server = createServer((incoming, outgoing) => {
      const { socket, method, headers, url: path = '' } = incoming;
      const entry = { socket, path, text: JSON.stringify(headers) };
      seen.push(entry);
      incoming.on('data', (chunk) => (entry.text += chunk));
      const forwarded = request(relayUrl + path, { method, headers, agent: false }, (answer) =>
        answer.pipe(outgoing.writeHead(answer.statusCode!, { 'content-type': 'application/json' })),
      );
      incoming.pipe(forwarded.on('error', () => outgoing.destroy()));
    });
    await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
    cleanUps.push(() => server.close().closeAllConnections());
    return { seen, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
  }

  it('shows no token, shares no connection, and leaves no sender in the Relay', async () => {
    const directory = await mkdtemp(join(tmpdir(), 'sealstream-'));
    cleanUps.push(() => rm(directory, { recursive: true }));
    const database = join(directory, 'relay.db');
    const relay = await startRelay({ port: 0, database });
    cleanUps.push(() => relay.close());
    const { seen, url } = await observe(relay.url);
    const open = async (account: string, acceptSealedFromAnyone: boolean) => {
      const client = await createClient({
        relayUrl: url,
        account,
        store: memoryStore(),
        autoStart: false,
        acceptSealedFromAnyone,
      });
      cleanUps.push(() => client.close());
      return client;
    };
    const [alice, dave] = [await open('alice', false), await open('dave', false), await open('bob', true)];
    for (const text of ['first secret', 'second secret']) {
      await say(alice, 'bob', text);
      await alice.devices.list();
    }
    await say(dave, 'alice', 'identified secret');
    await Promise.all([alice.close(), dave.close()]);
    await relay.close();

    const sealed = seen.filter(({ path }) => path.includes('/sealed/'));
    const others = seen.filter((each) => !sealed.includes(each));
    expect(sealed).to.have.length(2);
    for (const { socket, text } of sealed) {
      expect(text).not.to.include('authorization').and.not.to.include(accountIdOf('alice'));
      expect(others.some((other) => other.socket === socket)).to.equal(false);
    }
    for (const file of await readdir(directory))
      expect(await readFile(join(directory, file), 'latin1')).not.to.match(/(first|second|identified) secret/);

    const stored = new Database(database);
    const rows = (table: string) => stored.prepare(`SELECT * FROM ${table}`).all() as Record<string, unknown>[];
    const [messages, rest] = [rows('messages'), ['accepted_posts', 'receipts', 'bodies'].flatMap(rows)];
    stored.close();
    expect(JSON.stringify(messages), 'an identified message does name its sender').to.include(accountIdOf('dave'));
    expect(JSON.stringify([messages, rest])).not.to.include(accountIdOf('alice'));
    const anonymous = messages.filter((row) => row.sender === null && row.receipt_mailbox === null);
    expect(anonymous).to.have.length(2);
    for (const { head } of anonymous)
      expect(Buffer.from(head as string, 'base64').toString('latin1')).not.to.include(accountIdOf('alice'));
  });
});
