import { expect } from 'chai';
import { withDevices } from '../client/groups/support.js';

const damage = (device, table) => device.sql.run(`UPDATE ${table} SET record = 'damaged'`);

describe('a damaged row', () => {
  it('of a contact is mended by their next message', () =>
    withDevices(async ({ devices, settle }) => {
      const [alice, bob] = await devices('alice bob');
      await alice.send('bob', 'a');
      await settle();
      const number = await bob.safetyNumber('alice');
      damage(bob, 'contacts');

      await alice.send('bob', 'b');
      await settle();
      await bob.send('alice', 'c');
      await settle();
      expect([bob.bodies(), alice.bodies(), await bob.safetyNumber('alice')]).to.eql([['a', 'b'], ['c'], number]);
    }));

  it('[K2] of a contact lets in no new identity unasked', () =>
    withDevices(async ({ devices, device, settle, record }) => {
      const [alice, bob] = await devices('alice bob');
      await alice.send('bob', 'a');
      await settle();
      damage(bob, 'contacts');

      const changes = record(bob.identityChanges$);
      await (await device('alice')).send('bob', 'b');
      await settle();
      expect([bob.bodies(), changes.values.length]).to.eql([['a'], 1]);
      await bob.trustIdentity(changes.values[0]);
      await settle();
      expect(bob.bodies()).to.eql(['a', 'b']);
    }));

  it('[S11] of a group fails the send that was under way, and says so', () =>
    withDevices(async ({ devices, group, intercept, advance }) => {
      const [alice, bob] = await devices('alice bob', { sealedSender: 'disabled' });
      const to = await group(alice, [bob]);
      intercept({ client: 'alice', route: 'delivery/send', times: 1 }, () => (damage(alice, 'groups'), 'request-lost'));
      await alice.enqueue(to, 'a', { clientMessageId: 'a' });
      await advance('1m');

      expect(await alice.deliveryOf('a')).to.eql([{ account: 'bob', state: 'failed', code: 'UNKNOWN_GROUP' }]);
      expect(alice.faults).to.eql(['UNKNOWN_GROUP']);
    }));

  it('of a group is rebuilt by its next message', () =>
    withDevices(async ({ devices, group, settle }) => {
      const [alice, bob] = await devices('alice bob');
      const to = await group(alice, [bob]);
      damage(bob, 'groups');

      await alice.send(to, 'a');
      await settle();
      await bob.send(to, 'b');
      await settle();
      expect([bob.bodies(), alice.bodies()]).to.eql([['a'], ['b']]);
    }));
});
