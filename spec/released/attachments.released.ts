import { expect } from 'chai';
import { isWhole, withFile } from '../client/attachments/support.js';
import { current, mixesOf } from './builds.js';
import { inDeployment } from './deployment.js';
import { eventually } from './eventually.js';

for (const mix of mixesOf('relay', 'alice', 'bob').filter(({ alice }) => alice === current)) {
  describe(`attachments: ${mix.title}`, () => {
    it('[Y6] are refused by a Relay without them. A client without them shows the body, and the sender is told', () =>
      inDeployment(mix.relay, async (deployment) => {
        const [alice, bob] = [await deployment.device(mix.alice, 'alice'), await deployment.device(mix.bob, 'bob')];
        const send = (id) => alice.client.send('bob', id, withFile(1000, id));
        if (mix.relay !== current)
          return void expect(await send('no').catch(({ code }) => code)).to.equal('UNSUPPORTED');

        for (const id of ['before Bob was heard from', 'after']) {
          await send(id);
          const [{ attachments }] = await bob.receives(id);
          await alice.getsReceipt('delivered', 'bob', id);
          if (mix.bob === current) expect(await isWhole(bob.client, attachments![0])).to.equal(true);
          else await eventually(() => expect(alice.faults).to.eql(['UPGRADE_REQUIRED'])).then(() => alice.faults.pop());
        }
      }));
  });
}
