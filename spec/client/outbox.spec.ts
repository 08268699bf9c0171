import { expect } from 'chai';
import { firstValueFrom, map } from 'rxjs';
import { type Client, memoryStore } from 'sealstream';
import type { Interceptor } from 'sealstream/testing';
import {
  beforeSending,
  bodies,
  never,
  numbers,
  POSTS,
  postsOf,
  refTo,
  refusalOf,
  say,
  withPair,
} from '../../marbles/sending-helpers.js';
import { counting, resultOf } from '../../src/client/outbox/sends.js';
import { openStore, storeOver } from '../../src/store/store.js';

const DAY_MS = 86_400_000;
const id = { clientMessageId: 'a' };
const uncertain = { status: 503, code: 'DELIVERY_UNCERTAIN' };
const statesOf = (client: Client, clientMessageId: string) =>
  client.sendStatus(clientMessageId).pipe(map(({ state }) => state));

/** Lets the Relay have the post, and answers in its place. */
const answering =
  (result: object): Interceptor =>
  async (_, forward) => (await forward(), { body: { results: [result] } });

describe('the result of a send', () => {
  it('[S1] [S5] tells what the Relay reported, and the id that the recipient sees', () =>
    withPair({}, async ({ alice, bob, wallNow }) => {
      const result = await alice.send('bob', 'hi', id);

      expect(result).to.eql({
        id: (await firstValueFrom(bob.consume())).id,
        clientMessageId: 'a',
        sentAt: wallNow(),
        recipientDeviceCount: 1,
        duplicate: false,
        expiresAt: wallNow() + 30 * DAY_MS,
      });
    }));

  for (const answer of [{ duplicate: 'no' }, { duplicate: null }, { expiresAt: '2030' }]) {
    it(`[S1] refuses the answer ${JSON.stringify(answer)}, and posts again`, () =>
      withPair({}, async ({ alice, intercept, advance }) => {
        intercept({ route: POSTS, times: 1 }, answering(answer));

        expect(await refusalOf(alice.send('bob', 'hi', id))).to.include({ code: 'INVALID_RESPONSE', pending: true });
        await advance('1s');
        expect(await firstValueFrom(statesOf(alice, 'a'))).to.equal('sent');
      }));
  }

  it('[S1] [S4] does not read `persisted`, and leaves out what the Relay left out', () =>
    withPair({}, async ({ alice, intercept }) => {
      intercept({ route: POSTS }, answering({ persisted: false }));

      expect(await alice.send('bob', 'hi')).to.have.all.keys('id', 'clientMessageId', 'sentAt', 'recipientDeviceCount');
    }));

  it('[S2] takes the AND of `duplicate` and the earliest `expiresAt`, unless a post left the field out', () => {
    const over = (...answers: object[]) => {
      const fresh: any = { clientMessageId: 'a', tag: 't', sentAt: 0, tally: { devices: 0 } };
      const send = answers.reduce((sofar: any, answer) => counting(sofar, 1, answer), fresh) as any;
      const { duplicate, expiresAt } = resultOf({ self: { accountId: 'x', deviceId: 1 } } as any, send);
      return [duplicate, expiresAt];
    };
    const [old, fresh] = [
      { duplicate: true, expiresAt: 1 },
      { duplicate: false, expiresAt: 2 },
    ];

    expect(over(old, old)).to.eql([true, 1]);
    expect(over(old, fresh)).to.eql([false, 1]);
    expect(over(fresh, old)).to.eql([false, 1]);
    expect(over(old, { expiresAt: 3 }, fresh)).to.eql([undefined, 1]);
    expect(over({ duplicate: true }, old)).to.eql([true, undefined]);
  });

  for (const route of POSTS) {
    it(`[S3] repeats an uncertain ${route} once, and then says nothing of \`duplicate\``, () =>
      withPair(
        { bob: { acceptSealedFromAnyone: route === 'sealed/send' } },
        async ({ alice, intercept, record, traffic }) => {
          const requests = record(traffic({ route }));
          intercept({ route, times: 1 }, async (_, forward) => (await forward(), uncertain));

          expect(await alice.send('bob', 'hi'))
            .to.include.keys('expiresAt')
            .and.not.to.include.keys('duplicate');
          expect(requests.values).to.have.length(2);
          expect(requests.values[1]?.body).to.eql(requests.values[0]?.body);

          intercept({ route, times: 2 }, uncertain);
          expect(await refusalOf(alice.send('bob', 'hi'))).to.include({ code: 'DELIVERY_UNCERTAIN', pending: true });
          expect(requests.values).to.have.length(4);
        },
      ));
  }

  it('[S4] has neither field for an ephemeral send, which leaves nothing in the outbox', () =>
    withPair({}, async ({ alice, bob, record }) => {
      const changes = record(alice.outbox$);
      const heard = firstValueFrom(bob.ephemeral$);

      const result = await alice.send('bob', 'typing', { ephemeral: true });
      expect(result).to.have.all.keys('id', 'clientMessageId', 'sentAt', 'recipientDeviceCount');
      expect(await heard).to.include({ id: result.id, body: 'typing' });
      expect(changes.values).to.eql([]);
    }));
});

describe('the outbox', () => {
  it('[S6] has the ratchet step and the record on disk before the ciphertext leaves', () =>
    withPair({}, async ({ alice, bob, intercept, crash, restart, advance, record, traffic }) => {
      const requests = record(traffic({ client: alice, route: POSTS }));
      const [received, faults] = [record(bodies(bob)), record(bob.faults$)];
      intercept({ client: alice, route: POSTS, times: 1 }, () => crash(alice));
      await alice.enqueue('bob', 'a');
      await advance(0);
      await (await restart(alice)).send('bob', 'b');
      await advance('1s');

      expect(postsOf(requests.values[1]!)[0]).to.eql(postsOf(requests.values[0]!)[0]);
      expect([received.values, faults.values]).to.eql([['a', 'b'], []]);
    }));

  it('[S6] lets nothing leave when the commit of the encryption fails', () =>
    withPair({}, async ({ bob, client, record, traffic, advance }) => {
      let [isEncrypting, isFull] = [false, true];
      const store = storeOver(() => {
        const sql = openStore(memoryStore());
        const run: typeof sql.run = (query, ...params) => {
          isEncrypting ||= query.startsWith('REPLACE INTO ciphertexts');
          return sql.run(query === 'COMMIT' && isEncrypting && isFull ? 'SELECT * FROM a_full_disk' : query, ...params);
        };
        return { ...sql, run };
      });
      const carol = await client('carol', { store });
      const [requests, received] = [record(traffic({ client: carol, route: POSTS })), record(bodies(bob))];

      expect(await refusalOf(carol.send('bob', 'a'))).to.include({ code: 'STORE_FAILED', pending: true });
      expect(requests.values).to.eql([]);
      isFull = false;
      await advance('1s');
      expect(received.values).to.eql(['a']);
    }));

  it('[S7] gives the stored result of a completed send for 14 days, and posts nothing', () =>
    withPair({}, async ({ alice, restart, fastForward, record, traffic }) => {
      const first = await alice.send('bob', 'hi', id);
      const requests = record(traffic({ client: alice, route: POSTS }));
      await fastForward('335h');
      const later = await restart(alice);

      expect(await later.send('BOB', 'hi', id)).to.eql(first);
      expect(requests.values).to.eql([]);
      await fastForward('3h');
      expect(await later.send('bob', 'something else', id)).to.include({ duplicate: false });
    }));

  for (const [fate, duplicate] of [
    ['response-lost', true],
    ['request-lost', false],
  ] as const) {
    it(`[S7] posts the same bytes again after ${fate}, and reports duplicate: ${duplicate}`, () =>
      withPair({}, async ({ alice, intercept, record, traffic }) => {
        const requests = record(traffic({ route: POSTS }));
        intercept({ route: POSTS, times: 1 }, fate);
        await refusalOf(alice.send('bob', 'hi', id));

        expect(await alice.send('bob', 'hi', id)).to.include({ duplicate });
        expect(requests.values[1]).to.eql(requests.values[0]);
      }));
  }

  it('[S7] makes one send of two calls at once, and refuses the id for another recipient or body', () =>
    withPair({}, async ({ alice, bob, record, advance }) => {
      const received = record(bodies(bob));
      const [first, second] = await say(alice, 'bob', 'a', 'a');
      expect(second).to.eql(first);

      for (const [to, body] of [
        ['alice', 'a'],
        ['bob', 'b'],
        ['bob', Buffer.from('a')],
      ] as const)
        expect(await refusalOf(alice.send(to, body, id))).to.include({ code: 'CLIENT_MESSAGE_ID_CONFLICT', ...id });
      await advance('1s');
      expect(received.values).to.eql(['a']);
    }));

  it('[S8] loses nothing when the Relay is killed right after it answered', () =>
    withPair({ bob: { autoStart: false } }, async ({ alice, bob, restartRelay }) => {
      await alice.send('bob', 'a');
      await alice.close();
      await restartRelay({ crash: true });
      bob.startRelaySubscription();

      expect(await firstValueFrom(bodies(bob))).to.equal('a');
    }));

  it('follows a send on outbox$ and sendStatus(), forward only, and across a restart', () =>
    withPair({}, async ({ alice, bob, record, advance, restart }) => {
      const [all, one] = [record(alice.outbox$), record(statesOf(alice, 'a'))];
      record(bob.consume());
      expect(await alice.enqueue('bob', 'hi', id)).to.include(id);
      await advance('3s');
      for (const mark of ['markRead', 'markViewed', 'markRead'] as const) await bob[mark](refTo(alice, 'a'));
      await advance(0);

      expect(one.values).to.eql(['pending', 'sent', 'delivered', 'read', 'viewed']);
      expect(all.values).to.eql(one.values.map((state) => ({ ...id, state, to: 'bob' })));
      expect(await firstValueFrom(statesOf(await restart(alice), 'a'))).to.equal('viewed');
    }));

  it('refuses sends past maxPendingSends, until there is room again', () =>
    withPair({ alice: { maxPendingSends: 2 } }, async ({ alice, bob, offline, advance, record }) => {
      const [received, faults] = [record(bodies(bob)), record(alice.faults$)];
      offline(alice, '1m');
      for (const text of 'aba') await alice.enqueue('bob', text, { clientMessageId: text });

      expect(await refusalOf(alice.send('bob', 'c'))).to.include({ code: 'OUTBOX_FULL', retryable: true });
      await advance('2m');
      await alice.send('bob', 'd');
      await advance(0);
      expect(received.values).to.eql(['a', 'b', 'd']);
      expect(faults.values, 'being offline is no fault').to.eql([]);
    }));

  it('takes 100,000 unfinished sends by default', () =>
    withPair({}, async ({ client, offline }) => {
      const sql = openStore(memoryStore());
      const carol = await client('carol', { store: storeOver(() => sql) });
      offline(carol);
      sql.run("UPDATE counts SET count = 99999 WHERE name = 'pending_sends'");

      await carol.enqueue('bob', 'a');
      expect(await refusalOf(carol.enqueue('bob', 'b'))).to.include({ code: 'OUTBOX_FULL' });
    }));

  for (const [damage, arrived, faults] of [
    ["UPDATE jobs SET record = 'damaged'", ['b'], ['STORE_FAILED']],
    ["UPDATE ciphertexts SET outgoing = 'damaged'", ['a', 'b'], []],
    ["UPDATE sends SET record = 'damaged'", ['a', 'b'], []],
  ] as const) {
    it(`goes on past a damaged row: ${damage}`, () =>
      withPair({}, async ({ bob, client, intercept, record, advance }) => {
        const sql = openStore(memoryStore());
        const carol = await client('carol', { store: storeOver(() => sql) });
        const [received, codes] = [record(bodies(bob)), record(carol.faults$.pipe(map(({ code }) => code)))];
        intercept({ route: POSTS, times: 1 }, 'request-lost');
        await refusalOf(carol.send('bob', 'a'));
        sql.run(damage);
        await carol.send('bob', 'b');
        await advance(0);

        expect([received.values, codes.values]).to.eql([arrived, faults]);
      }));
  }

  it('puts posts that are ready together in one request, up to 100', () =>
    withPair({}, async ({ alice, client, record, requestsOf }) => {
      await client('carol');
      const requests = record(requestsOf(alice));
      await Promise.all([say(alice, 'bob', 'a', 'b'), say(alice, 'carol', 'c')]);
      expect(requests.values).to.eql(['bob bob carol']);

      await say(alice, 'bob', ...numbers(250));
      expect(requests.values.slice(1).map((names) => names.split(' ').length)).to.eql([100, 100, 50]);
    }));

  it('splits a request that is over the size limit of the Relay', () =>
    withPair({ relay: { limits: { requestBytes: 300_000 } } }, async ({ alice, bob, record, advance }) => {
      const received = record(bodies(bob));
      const texts = numbers(5).map((digit) => digit.repeat(100_000));
      await Promise.all(texts.map((text) => alice.send('bob', text)));
      await advance(0);

      expect(received.values).to.eql(texts);
    }));

  it('fails only the send that onMessageEncrypted refuses, durable or ephemeral', async () => {
    for (const kind of ['message', 'ephemeral'] as const) {
      const alice = beforeSending(
        kind,
        (_, { clientMessageIds }) => clientMessageIds[0] === 'b' && Promise.reject(new Error('no')),
      );
      await withPair({ alice }, async ({ alice, bob, record, advance }) => {
        const received = record(kind === 'message' ? bob.consume() : bob.ephemeral$);
        const sends = [...'abc'].map((text) =>
          alice.send('bob', text, { clientMessageId: text, ephemeral: kind !== 'message' }),
        );
        const outcomes = await Promise.all(
          sends.map((sent) =>
            sent.then(
              () => 'sent',
              ({ code }) => code,
            ),
          ),
        );
        await advance(0);

        expect(outcomes).to.eql(['sent', 'HANDLER_FAILED', 'sent']);
        expect(received.values.map(({ body }) => body)).to.eql(['a', 'c']);
      });
    }
  });

  it('fails a send whose hook hangs for 120 s', () =>
    withPair({ alice: beforeSending('message', never) }, async ({ alice, now }) => {
      expect(await refusalOf(alice.send('bob', 'a'))).to.include({ code: 'HANDLER_FAILED' });
      expect(now()).to.equal(120_000);
    }));

  it('sends after stop() without receiving again, and refuses after close()', () =>
    withPair({}, async ({ alice }) => {
      await alice.stop();
      expect(await alice.send('bob', 'a')).to.include({ duplicate: false });
      expect(await firstValueFrom(alice.connection$)).to.eql({ state: 'stopped' });

      await alice.close();
      expect(await refusalOf(alice.send('bob', 'b'))).to.include({ code: 'CLIENT_CLOSED' });
    }));

  it('keeps every send that was called before close()', () =>
    withPair({}, async ({ alice, bob, restart, record, advance }) => {
      const received = record(bodies(bob));
      const calls = Promise.all(numbers(700).map((text) => alice.enqueue('bob', text)));
      await Promise.all([calls, restart(alice)]);
      await advance(0);

      expect(received.values).to.eql(numbers(700));
    }));

  it('[K1] uses no message key twice when sends, receipts and arrivals meet on one session', () =>
    withPair({}, async ({ alice, bob, record, advance, traffic }) => {
      await say(alice, 'bob', 'first');
      const pairs = [
        [alice, bob],
        [bob, alice],
      ] as const;
      const seen = pairs.map(([, to]) => ({ received: record(bodies(to)), faults: record(to.faults$) }));
      const requests = record(traffic({ route: POSTS }));
      await Promise.all(
        pairs.flatMap(([from, to]) =>
          numbers(40).flatMap((text) => [say(from, to.account, text), from.markRead(refTo(to, text))]),
        ),
      );
      await advance(0);

      // A key that is used twice decrypts once, and its second message costs a retry request and a resend.
      expect(seen.map(({ received }) => received.values)).to.eql([['first', ...numbers(40)], numbers(40)]);
      expect(seen.flatMap(({ faults }) => faults.values)).to.eql([]);
      expect(requests.values.flatMap(postsOf)).to.have.length(160);
    }));
});

describe('device tokens', () => {
  it('are renewed before they expire, with one request for all callers', () =>
    withPair({}, async ({ alice, bob, record, traffic, intercept, advance }) => {
      const statuses: number[] = [];
      intercept({ client: alice }, async (_, forward) => void statuses.push((await forward()).status));
      await say(alice, 'bob', 'a');
      await alice.stop();
      await advance('3h');
      const renewals = record(traffic({ client: alice, route: 'auth/token' }));
      alice.startRelaySubscription();
      await Promise.all([say(alice, 'bob', 'b'), alice.markRead(refTo(bob, 'x'))]);

      expect(renewals.values).to.have.length(1);
      expect(statuses).not.to.include(401);
    }));

  it('are renewed when the Relay refuses one, and a failed renewal is tried again', () =>
    withPair({}, async ({ alice, intercept, record, traffic }) => {
      await say(alice, 'bob', 'a');
      const renewals = record(traffic({ client: alice, route: 'auth/token' }));
      intercept({ route: POSTS, times: 1 }, { status: 401, code: 'UNAUTHORIZED' });
      intercept({ route: 'auth/token', times: 1 }, 'request-lost');

      expect(await refusalOf(say(alice, 'bob', 'b'))).to.include({ code: 'RELAY_UNREACHABLE', pending: true });
      await say(alice, 'bob', 'b');
      expect(renewals.values).to.have.length(2);
    }));
});
