import { expect } from 'chai';
import { inWorld } from 'sealstream/testing';
import { errorOf } from './support/wire-client.js';

describe("real clients under the Relay's bounds on groups", () => {
  it('fit with the longest names and title', () =>
    inWorld({}, async ({ client }) => {
      const names = [...'😀😁😂😃😄😅😆"'].map((character) => character.repeat(128));
      const admin = await client('admin');
      for (const name of names) await client(name);
      const { groupId } = await admin.groups.create({ title: '\u0001'.repeat(256), members: [] });
      expect((await admin.groups.addMembers(groupId, names)).members).to.have.length(9);
    }));

  it('hear of the quota, and can still leave', () =>
    inWorld({ relay: { limits: { accountGroupBytes: 10_000 } } }, async ({ client }) => {
      const [alice] = [await client('alice'), await client('bob')];
      const create = () => alice.groups.create({ title: 'Hike', members: ['bob'] });
      const { groupId } = await create();
      expect(await errorOf(create())).to.include({ code: 'GROUP_QUOTA_EXCEEDED', retryable: false });
      await alice.groups.leave(groupId);
      expect(await alice.groups.get(groupId)).to.deep.include({ isMember: false, admins: ['bob'] });
    }));
});
