import { rejects } from 'node:assert';
import { expect } from 'chai';
import { DAY_MS, HOUR_MS, SECOND_MS } from '../../src/core/durations.js';
import type { IssuedEndorsements } from '../../src/engine/engine.js';
import { Authority, NEXT_MIDNIGHT } from './support/authority.js';
import { both, ENGINES } from './support/both.js';
import { seeded } from './support/chance.js';
import { flipped } from './support/forge.js';

describe('group send tokens, on both engines', () => {
  const chance = seeded('tokens');
  const authority = new Authority(chance);
  const members = Array.from({ length: 6 }, () => chance.uuid());
  const pair = members.slice(0, 2);
  const issued = authority.endorse(pair);
  const takes = async (change: Partial<IssuedEndorsements>): Promise<boolean> =>
    !!(await both('receiveEndorsements', { ...issued, ...change }));

  it('[E1] have the same bytes, and the Relay admits them for exactly their members', async () => {
    const { masterKey, ...rest } = authority.endorse(members);
    const { endorsements, expiresAt } = (await both('receiveEndorsements', { masterKey, ...rest }))!;
    for (const from of [0, 2, 5]) {
      const token = await both('groupToken', masterKey, { endorsements: endorsements.slice(from), expiresAt });
      authority.admit(token, members.slice(from));
      expect(() => authority.admit(token, members.slice(1))).to.throw();
    }
    for (const engine of Object.values(ENGINES))
      await rejects(engine.groupToken(masterKey.subarray(1), { endorsements, expiresAt }));
  });

  it('[E1] are issued for a group of one', async () => {
    expect(await takes(authority.endorse(members.slice(0, 1)))).to.equal(true);
  });

  const faults: Record<string, Partial<IssuedEndorsements>> = {
    'an altered proof': { response: flipped(issued.response, -60) },
    'a proof of another length': { response: flipped(issued.response, 73) },
    'another format': { response: flipped(issued.response, 0) },
    "another Relay's key": { publicParams: new Authority(chance).endorse(pair).publicParams },
    "another group's key": { masterKey: chance.bytes(32) },
    'another member': { members: [members[0]!, members[2]!] },
    'a member too many': { members: members.slice(0, 3) },
    'a member too few': { members: members.slice(0, 1) },
    'our account left out': { ownAccountId: members[2]! },
  };
  for (const [fault, change] of Object.entries(faults))
    it(`[E1] are refused with ${fault}`, async () => expect(await takes(change)).to.equal(false));

  it('[E1] must expire at a midnight that is from 2 hours to 7 days away', async () => {
    const [latest, earliest] = [NEXT_MIDNIGHT - 2 * HOUR_MS, NEXT_MIDNIGHT - 7 * DAY_MS];
    expect([await takes({ now: latest + 999 }), await takes({ now: latest + SECOND_MS })]).to.eql([true, false]);
    expect([await takes({ now: earliest }), await takes({ now: earliest - 1 })]).to.eql([true, false]);
    expect(await takes(authority.endorse(pair, NEXT_MIDNIGHT + HOUR_MS))).to.equal(false);
  });
});
