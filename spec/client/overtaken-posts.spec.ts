import { expect } from 'chai';
import { map } from 'rxjs';
import { POSTS, postsOf, receiptsAt, refTo, refusalOf, say, withPair } from '../../marbles/sending-helpers.js';

const NO_RECEIPTS = { deliveryReceipts: 'off' } as const;

/** Alice and Bob past their first exchange, with a way to turn their session by one round trip after another. */
const withSession = (test) =>
  withPair({ alice: NO_RECEIPTS, bob: NO_RECEIPTS }, async (world) => {
    const { alice, bob, record, advance } = world;
    const received = record(alice.consume().pipe(map(({ body }) => body)));
    const faults = record(alice.faults$);
    record(bob.consume());
    let count = 0;
    // Bob answers by receipts, which pass whatever waits in his outbox.
    async function turn(times: number) {
      for (const last = count + times; count < last; count++) {
        await say(alice, 'bob', `turn ${count}`);
        await advance('10ms');
        await bob.markViewed(refTo(alice, `turn ${count}`));
        await advance('10ms');
      }
    }
    await turn(2);
    await test({ ...world, turn, received, faults });
  });

describe('a post that later ones overtake', () => {
  for (const [turns, isSame] of [
    [2, true],
    [3, false],
    [8, false],
  ] as const) {
    it(`[R5] is repeated with ${isSame ? 'the same' : 'new'} bytes after ${turns} turns of its session`, () =>
      withSession(async ({ alice, bob, turn, faults, intercept, record, traffic, advance }) => {
        const read = record(receiptsAt(alice, 'read'));
        const posts = record(traffic({ client: bob, route: POSTS }).pipe(map((request: any) => postsOf(request))));
        intercept({ client: bob, route: POSTS, times: 1 }, 'request-lost');
        await refusalOf(bob.markRead(refTo(alice, 'turn 0')));
        await turn(turns);
        await advance('1m');

        expect([read.values, faults.values]).to.eql([['turn 0'], []]);
        expect(JSON.stringify(posts.values.at(-1)) === JSON.stringify(posts.values[0])).to.equal(isSame);
        expect(posts.values.at(-1)![0].key).to.equal(posts.values[0][0].key);
      }));
  }

  it('is shown once, if the first copy had arrived after all', () =>
    withSession(async ({ alice, bob, turn, intercept, record, advance }) => {
      const read = record(receiptsAt(alice, 'read'));
      intercept({ client: bob, route: POSTS, times: 1 }, 'response-lost');
      await refusalOf(bob.markRead(refTo(alice, 'turn 0')));
      await turn(8);
      await advance('1m');

      expect(read.values).to.eql(['turn 0']);
    }));

  it('[S7] [H5] is known to the Relay as a repeat, if the first copy had been accepted', () =>
    withSession(async ({ bob, turn, received, intercept }) => {
      const send = () => bob.send('alice', 'once', { clientMessageId: 'id' });
      intercept({ client: bob, route: POSTS, times: 1 }, 'response-lost');
      await refusalOf(send());
      await turn(8);

      expect(await send()).to.include({ duplicate: true });
      expect(received.values).to.eql(['once']);
    }));

  for (const restarts of [false, true]) {
    it(`is encrypted again in the outbox${restarts ? ', after a restart too' : ''}`, () =>
      withSession(async ({ bob, turn, received, faults, intercept, advance, restart }) => {
        intercept({ client: bob, route: POSTS, times: 1 }, 'request-lost');
        await refusalOf(bob.send('alice', 'late'));
        await turn(8);
        expect(received.values).to.eql([]);
        if (restarts) await restart(bob);
        await advance('1m');

        expect([received.values, faults.values]).to.eql([['late'], []]);
      }));
  }
});
