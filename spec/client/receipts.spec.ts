import { expect } from 'chai';
import { firstValueFrom } from 'rxjs';
import type { Receipt } from 'sealstream';
import { bodies, numbers, POSTS, receiptsAt, refTo, refusalOf, say, withPair } from '../../marbles/sending-helpers.js';

describe('receipts', () => {
  for (const [deliveryReceipts, expected] of [
    [undefined, ['identified', 'sealed']],
    ['auto', ['identified', 'sealed']],
    ['always', ['identified', 'sealed']],
    ['off', []],
  ] as const) {
    it(`[R1] [R3] with deliveryReceipts ${deliveryReceipts}, confirms ${expected.join(' and ') || 'no'} messages`, () =>
      withPair({ bob: { deliveryReceipts } }, async ({ alice, bob, record, advance, requestsOf }) => {
        const [delivered, read] = [record(receiptsAt(alice)), record(receiptsAt(alice, 'read'))];
        const [received, fromAlice] = [record(bob.consume()), record(requestsOf(alice))];
        await say(alice, 'bob', 'identified');
        await bob.markRead(refTo(alice, 'identified'));
        await advance('5s');
        await say(alice, 'bob', 'sealed');
        await alice.send('bob', 'unasked', { requestReceipt: false });
        await alice.send('bob', 'typing', { ephemeral: true });
        await advance('1m');

        expect([delivered.values, read.values]).to.eql([expected, ['identified']]);
        expect(received.values.map(({ arrivedSealed }) => arrivedSealed)).to.eql([false, true, true]);
        expect(fromAlice.values, 'no receipt is answered').to.have.length(4);
      }));
  }

  it('[R1] refuses any other deliveryReceipts', () =>
    withPair({}, async ({ client }) => {
      const error = await refusalOf(client('carol', { deliveryReceipts: 'never' as never }));
      expect(error.message).to.equal("`deliveryReceipts` must be one of 'auto', 'always', 'off'");
    }));

  it('[R4] gets a Relay receipt for an identified message alone, on receipts$ and onReceipt', async () => {
    const hooked: Receipt[] = [];
    const options = {
      alice: { hooks: { onReceipt: (receipt: Receipt) => hooked.push(receipt) } },
      bob: { sealedSender: 'disabled' as const },
    };
    await withPair(options, async ({ alice, bob, record, advance, traffic, wallNow }) => {
      const frames = record(traffic({ route: 'frame/delivery-receipt' }));
      const [seen, start] = [record(alice.receipts$), wallNow()];
      record(bob.consume());
      await alice.send('bob', 'typing', { ephemeral: true });
      await say(alice, 'bob', 'identified');
      await advance('5s');
      await say(alice, 'bob', 'sealed');
      await advance('5s');

      const from = { account: 'bob', deviceId: 1 };
      expect(seen.values).to.eql([
        { kind: 'relay', from, clientMessageIds: ['identified'], at: start },
        { kind: 'delivered', from, clientMessageIds: ['identified'], at: start + 3000 },
        { kind: 'delivered', from, clientMessageIds: ['sealed'], at: start + 8000 },
      ]);
      expect(hooked).to.eql(seen.values);
      expect(frames.values).to.have.length(1);
    });
  });

  it('keeps a receipt that overtakes its send()', () =>
    withPair({}, async ({ alice, bob, intercept, advance, record }) => {
      intercept({ client: alice, route: POSTS }, (_, forward) => forward().then(() => advance('10s')));
      const [receipts, changes] = [record(alice.receipts$), record(alice.outbox$)];
      record(bob.consume());
      await say(alice, 'bob', 'a');

      expect(receipts.values.map(({ kind }) => kind)).to.eql(['relay', 'delivered']);
      expect(changes.values.map(({ state }) => state)).to.eql(['pending', 'delivered']);
      expect(await firstValueFrom(alice.sendStatus('a'))).to.include({ state: 'delivered' });
    }));

  it("lets one sender's ids and receipts touch nothing of another's", () =>
    withPair({}, async ({ alice, bob, client, record, advance }) => {
      const carol = await client('carol');
      await Promise.all([say(alice, 'bob', 'a'), say(carol, 'bob', 'a'), say(alice, 'carol', 'c')]);
      const read = record(receiptsAt(alice, 'read'));
      await carol.markRead([...refTo(alice, 'a'), ...refTo(alice, 'c'), ...refTo(alice, 'unknown')]);
      const received = record(bodies(bob));
      await advance(0);

      expect([read.values, received.values]).to.eql([['c'], ['a', 'a']]);
      expect(await firstValueFrom(alice.sendStatus('a'))).to.include({ state: 'sent' });
    }));

  it('marks more than 100 messages in several receipts', () =>
    withPair({}, async ({ alice, bob, record, advance }) => {
      await say(alice, 'bob', ...numbers(101));
      const read = record(receiptsAt(alice, 'read'));
      await bob.markRead(numbers(101).flatMap((text) => refTo(alice, text)));
      await advance(0);

      expect(read.values).to.have.members([numbers(100).join(' '), '100']);
    }));
});
