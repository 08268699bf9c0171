import { expect } from 'chai';
import { libsignal } from '../../src/engine/libsignal/libsignal.js';
import { secretsOf, withDevices } from '../client/groups/support.js';

describe('a member who has missed more than 25,000 messages', () => {
  it('[F27] has the sender key repaired for good by the first later one', () =>
    withDevices(async ({ devices, group, settle }) => {
      const [alice, bob] = await devices('alice bob');
      const to = await group(alice, [bob]);
      await alice.send(to, 'first');
      await settle();

      // Alice's chain moves on as if Bob's copies had all expired.
      const { distributionId } = alice.tables().distributions.get(to.groupId);
      const { accountId, deviceId } = secretsOf(alice);
      const sender = { accountId, deviceId };
      let { record } = alice.tables().keys.senderKey(sender, distributionId);
      for (let count = 0; count < 25_001; count++)
        ({ record } = await libsignal.groupEncrypt({ sender, distributionId, record }, new Uint8Array(1)));
      alice.tables().keys.saveSenderKey(sender, distributionId, { ...to, record }, Date.UTC(2030, 0));

      for (const body of ['a', 'b', 'c']) await alice.send(to, body).then(settle);
      expect([bob.bodies(), bob.faults]).to.eql([['first', 'a', 'b', 'c'], ['DECRYPTION_FAILED']]);
    })).timeout(120_000);
});
