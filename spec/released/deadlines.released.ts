import { expect } from 'chai';
import { current, mixesOf } from './builds.js';
import { inDeployment } from './deployment.js';

for (const mix of mixesOf('relay', 'alice', 'bob').filter(({ alice }) => alice === current)) {
  describe(`deliverWithinMs: ${mix.title}`, () => {
    it('[S12] is kept, or refused by a Relay that would ignore it', () =>
      inDeployment(mix.relay, async (deployment) => {
        const [alice, bob] = [await deployment.device(mix.alice, 'alice'), await deployment.device(mix.bob, 'bob')];
        const sent = alice.client.send('bob', 'soon', { deliverWithinMs: 60_000 });
        if (mix.relay === current) await sent.then(() => bob.receives('soon'));
        else expect(await sent.catch(({ code }) => code)).to.equal('UNSUPPORTED');
        await alice.client.send('bob', 'whenever');
        await bob.receives('whenever');
      }));
  });
}
