import { expect } from 'chai';
import { firstValueFrom } from 'rxjs';
import { bodies, POSTS, postsOf, refusalOf, say, withPair } from '../../marbles/sending-helpers.js';

describe('answers that are lost on both sides', () => {
  for (const isSealed of [false, true]) {
    it(`[F4] shows one copy of ${isSealed ? 'a sealed' : 'an identified'} message, and asks for no resend`, () =>
      withPair({ bob: { acceptSealedFromAnyone: isSealed } }, async (world) => {
        const { alice, bob, intercept, crash, restart, record, traffic, advance, requestsOf } = world;
        const [received, faults, fromBob] = [record(bodies(bob)), record(bob.faults$), record(requestsOf(bob))];
        const fromAlice = record(traffic({ client: alice, route: POSTS }));
        const offers = record(traffic({ client: bob, route: 'frame/durable-message' }));
        intercept({ client: alice, route: POSTS, times: 1 }, 'response-lost');
        intercept({ client: bob, route: 'frame/acknowledge', times: 1 }, 'request-lost');

        await refusalOf(say(alice, 'bob', 'a'));
        crash(alice);
        const restarted = await restart(alice);
        await advance('5m');

        expect(fromAlice.values.map(postsOf)).to.eql([postsOf(fromAlice.values[0]!), postsOf(fromAlice.values[0]!)]);
        expect(offers.values, 'the Relay offered it again').to.have.length(2);
        expect([received.values, faults.values]).to.eql([['a'], []]);
        expect(fromBob.values, 'the delivery receipt alone').to.eql(['alice']);
        expect(await say(restarted, 'bob', 'a').then(([result]) => result)).to.include({ duplicate: true });
        expect(await firstValueFrom(restarted.sendStatus('a'))).to.include({ state: 'delivered' });
      }));
  }
});
