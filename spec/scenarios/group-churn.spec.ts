import { expect } from 'chai';
import { SessionRecord } from '@signalapp/libsignal-client';
import { accountIdOf } from '../../src/wire/account-name.js';
import { opens, recipientsOf, senderKeysOf, unsealed, withDevices } from '../client/groups/support.js';

function archiveSession(device, peer) {
  const { keys } = device.tables();
  const address = { accountId: accountIdOf(peer.account), deviceId: peer.deviceId };
  const record = SessionRecord.deserialize(keys.session(address, 'durable').record);
  record.archiveCurrentState();
  keys.saveSession(address, 'durable', { record: record.serialize(), turns: 0 });
}

describe('A group of 20 that changes', () => {
  it('[F14] gives everyone one copy after an archived session, a new device and a removal; the removed, none', () =>
    withDevices(async ({ devices, link, group, settle, record, traffic }) => {
      const [admin, ...members] = await devices(Array.from({ length: 20 }, (_, index) => `user${index}`).join(' '));
      const [sender, archived, linked, removed] = members;
      const to = await group(admin, members);
      const posts = record(traffic({ route: 'sealed/group' }));
      await sender.send(to, 'one');
      await settle();
      const stolen = senderKeysOf(removed);
      await sender.send(to, 'two');
      await settle();

      archiveSession(sender, archived);
      const laptop = await link(linked);
      await admin.groups.removeMembers(to.groupId, [removed.account]);
      const result = await sender.send(to, 'three');
      await settle();

      expect(result).to.include({ recipientDeviceCount: 19 }).and.not.have.property('skipped');
      for (const device of [admin, ...members].filter((device) => device !== sender && device !== removed))
        expect([device.bodies(), device.faults], device.account).to.eql([['one', 'two', 'three'], []]);
      expect([laptop.bodies(), removed.bodies()]).to.eql([['three'], ['one', 'two']]);

      const [, two, three] = posts.values;
      expect(recipientsOf(three)).not.to.have.property(accountIdOf(removed.account));
      expect(await opens(stolen, await unsealed(two, admin))).to.equal(true);
      expect(await opens([...stolen, ...senderKeysOf(removed)], await unsealed(three, admin))).to.equal(false);
    }));
});
