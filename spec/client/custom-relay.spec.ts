import { expect } from 'chai';
import { firstValueFrom } from 'rxjs';
import { type Client, SealstreamError } from 'sealstream';
import { inWorld, type World } from 'sealstream/testing';
import { bodies, never, receiptsAt, refusalOf, say } from '../../marbles/sending-helpers.js';
import { smallRelay } from './small-relay.js';

const overSmallRelay = (
  test: (world: World & ReturnType<typeof smallRelay> & Record<'alice' | 'bob', Client>) => unknown,
) =>
  inWorld({ random: () => 0.5 }, async (world) => {
    const small = smallRelay(world.wallNow);
    const [alice, bob] = [
      await world.client('alice', { relay: small.relay }),
      await world.client('bob', { relay: small.relay }),
    ];
    await test({ ...world, ...small, alice, bob });
  });

describe('a custom relay', () => {
  it('[S4] carries messages, receipts and ephemeral messages, with neither `duplicate` nor `expiresAt`', () =>
    overSmallRelay(async ({ alice, bob, record, advance, named, traffic }) => {
      const streams = [bodies(bob), bodies(alice), receiptsAt(alice), alice.faults$, bob.faults$, traffic()];
      const seen = streams.map((stream) => record<unknown>(stream));
      const typing = firstValueFrom(bob.ephemeral$);
      const [result] = await say(alice, 'bob', 'a', 'b');
      await say(bob, 'alice', 'c');
      await alice.send('bob', 'typing', { ephemeral: true });
      await advance('2h');

      expect(result).to.have.all.keys('id', 'clientMessageId', 'sentAt', 'recipientDeviceCount');
      expect(seen.map(({ values }) => values)).to.eql([['a', 'b'], ['c'], ['a b'], [], [], []]);
      expect(await typing).to.include({ body: 'typing', arrivedSealed: false });
      expect(named('bob').mail.size).to.equal(0);
    }));

  it('[M1] can wait for the work, and keeps a message whose work failed', () =>
    overSmallRelay(async ({ alice, bob, record, advance, named }) => {
      const handled = record(
        bob.consume((_, { attempt }) => (attempt === 1 ? Promise.reject(new Error('busy')) : advance('5s'))),
      );
      await say(alice, 'bob', 'a');
      await advance('1s');
      await bob.stopRelaySubscription();
      bob.startRelaySubscription();
      await advance('4s');
      expect(named('bob').mail.size).to.equal(1);

      await advance('1s');
      expect([handled.values.length, named('bob').mail.size]).to.eql([1, 0]);
    }));

  it('runs no hook in the task in which createClient resolves, though the relay offers mail at once', () =>
    overSmallRelay(async ({ alice, bob, restart, advance }) => {
      await bob.stop();
      await say(alice, 'bob', 'a');
      let batches = 0;
      await restart(bob, { hooks: { onBatchStart: () => void batches++ } });
      for (let turn = 0; turn < 1000; turn++) await Promise.resolve();

      expect(batches).to.equal(0);
      await advance(0);
      expect(batches).to.equal(1);
    }));

  it('[S1] has ill-typed answers refused, and its repeats shown once', () =>
    overSmallRelay(async ({ alice, bob, relay, restart, record, advance }) => {
      const received = record(bodies(bob));
      const answers: unknown[] = [[{ duplicate: 1 }], [{ expiresAt: 'soon' }], [null], [{}, {}], {}, undefined];
      const send = async (...args: Parameters<typeof relay.send>) => {
        const results = await relay.send(...args);
        return answers.length > 0 ? (answers.shift() as never) : results;
      };
      const sender = await restart(alice, { relay: { ...relay, send } });
      while (answers.length > 0)
        expect(await refusalOf(say(sender, 'bob', 'a'))).to.include({ code: 'INVALID_RESPONSE', pending: true });
      await advance('1m');

      expect(received.values).to.eql(['a']);
      expect(await firstValueFrom(sender.sendStatus('a'))).to.include({ state: 'delivered' });
    }));

  it('has an ill-formed offer refused and reported', () =>
    overSmallRelay(async ({ bob, named, record }) => {
      const faults = record(bob.faults$);
      const error = await refusalOf(named('bob').listener!.onEnvelope({ messageId: 'a', envelope: 7 } as never));

      expect(error.code).to.equal('INVALID_RESPONSE');
      expect(faults.values).to.eql([error]);
    }));

  it('[H1] is given 30 s, and has its errors coded', () =>
    overSmallRelay(async ({ alice, relay, restart, now }) => {
      let signal!: AbortSignal;
      const fates = [
        never,
        () => Promise.reject(new Error('down')),
        () => Promise.reject(new SealstreamError('MAILBOX_FULL', 'Full')),
      ];
      const sender = await restart(alice, {
        relay: { ...relay, send: (_, call) => (({ signal } = call), fates.shift()!()) },
      });

      expect(await refusalOf(say(sender, 'bob', 'a'))).to.include({ code: 'RELAY_UNREACHABLE', pending: true });
      expect([now(), signal.aborted]).to.eql([30_000, true]);
      expect(await refusalOf(say(sender, 'bob', 'a'))).to.include({ code: 'RELAY_UNREACHABLE', pending: true });
      expect(await refusalOf(say(sender, 'bob', 'a')))
        .to.include({ code: 'MAILBOX_FULL' })
        .and.not.to.have.property('pending');
    }));

  it('says what it does not offer', () =>
    overSmallRelay(async ({ alice, relay, client }) => {
      for (const command of [
        () => client('carol', { relay, sealedSender: 'required' }),
        () => alice.devices.list(),
        () => alice.groups.create({ title: 't', members: ['bob'] }),
      ])
        expect(await refusalOf(command())).to.include({ code: 'UNSUPPORTED' });
    }));
});
