import { expect } from 'chai';
import { pullHostedRelayAfterWake } from 'sealstream';
import { bodies, numbers, refusalOf, say, withPair } from '../../marbles/sending-helpers.js';

const relay = { limits: { mailboxMessages: 1000 } };
const asleep = { autoStart: false, deliveryReceipts: 'off', sealedSender: 'disabled' } as const;

describe('a mailbox with a quota of 1,000', () => {
  it('[F17] [R4] delivers 200 messages beside 5,000 Relay receipts', () =>
    withPair({ relay, alice: asleep, bob: asleep }, async ({ alice, bob, intercept, record, advance }) => {
      // The Relay leaves one receipt for each acknowledgment, so each message gets an acknowledgment of its own.
      intercept({ client: bob, route: 'mailbox/acknowledge' }, async ({ body }, forward) => {
        const { messageIds } = body as { messageIds: string[] };
        await Promise.all(messageIds.map((id) => forward({ messageIds: [id] })));
        return { body: { acknowledged: messageIds.length } };
      });
      record(bob.consume());
      for (let page = 0; page < 50; page++) {
        await Promise.all(numbers(100).map((text) => alice.send('bob', text)));
        await pullHostedRelayAfterWake({ client: bob });
      }
      await say(bob, 'alice', ...numbers(200));

      const [received, receipts] = [record(bodies(alice)), record(alice.receipts$)];
      alice.startRelaySubscription();
      await advance(0);
      expect(received.values).to.eql(numbers(200));
      expect(receipts.values).to.have.length(5000);
    }));

  it('[F17] refuses the sender when it is full, sealed or not, and evicts nothing', () =>
    withPair(
      { relay, alice: asleep, bob: { ...asleep, acceptSealedFromAnyone: true } },
      async ({ alice, bob, client, record, advance }) => {
        const carol = await client('carol', { sealedSender: 'required' });
        await say(alice, 'bob', ...numbers(1000));
        for (const sender of [alice, carol])
          expect(await refusalOf(say(sender, 'bob', 'extra'))).to.include({ code: 'MAILBOX_FULL', retryable: true });

        const received = record(bodies(bob));
        bob.startRelaySubscription();
        await advance(0);
        await say(carol, 'bob', 'extra');
        await advance(0);
        expect(received.values).to.eql([...numbers(1000), 'extra']);
      },
    ));
});
