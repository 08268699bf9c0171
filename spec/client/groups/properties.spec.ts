import { expect } from 'chai';
import fc from 'fast-check';
import { blankGroup, replay } from '../../../src/client/features/groups/chain.js';
import { readRevision, writeRevision } from '../../../src/client/features/groups/revision.js';
import { lockLink, unlockLink } from '../../../src/client/features/devices/link.js';
import { libsignal } from '../../../src/engine/libsignal/libsignal.js';
import { newAccountSecrets, publicKeyOf } from '../../../src/protocol/keys.js';
import { linkSecrets, newLinkCode } from '../../../src/protocol/link-code.js';
import { lockBox, newBoxKey } from '../../../src/protocol/secret-box.js';
import { accountIdOf } from '../../../src/wire/account-name.js';

const SEEDED = { seed: 5, numRuns: 100 };
const key = newBoxKey();

function person(account): any {
  const secrets = newAccountSecrets(libsignal);
  const identityKey = publicKeyOf(libsignal, secrets.identityPrivateKey);
  return { ...secrets, account, accountId: accountIdOf(account), deviceId: 1, identityKey };
}
const people = ['a', 'b', 'c', 'd', 'e'].map(person);
const impostors = people.map(({ account }) => person(account));
const entryOf = ({ account, identityKey }) => ({ account, identityKey });
const founding = { number: 1, add: people.slice(0, 3).map(entryOf), remove: [], promote: [people[0].accountId] };
const signed = (signer, change): any => ({
  ...readRevision(libsignal, key, writeRevision(libsignal, signer, key, change).box),
  at: 0,
});
const noPins = { pinOf: () => undefined };

function flipped(box, at) {
  const bytes = Buffer.from(box, 'base64');
  bytes[(at >> 3) % bytes.length] ^= 1 << (at & 7);
  return bytes.toString('base64');
}

describe('Group revisions', () => {
  const index = fc.nat(people.length - 1);
  const steps = fc.array(
    fc.record({
      by: fc.oneof(fc.constant(0), index),
      act: fc.constantFrom('add', 'remove', 'promote'),
      whom: index,
      flaw: fc.constantFrom(undefined, undefined, undefined, 'key', 'parent'),
    }),
    { maxLength: 14, size: 'max' },
  );

  it('[K8] give every member the same group, however the history is cut up, and only what admins signed', () => {
    fc.assert(
      fc.property(steps, fc.nat(), (history, cut) => {
        const revisions = [signed(people[0], founding)];
        const roll = new Map(people.slice(0, 3).map(({ account }) => [account, account === 'a']));
        let previous = revisions[0].hash;
        for (const { by, act, whom, flaw } of history) {
          const { account, accountId } = people[whom];
          const revision = signed((flaw === 'key' ? impostors : people)[by], {
            ...{ add: [], remove: [], promote: [], [act]: [act === 'add' ? entryOf(people[whom]) : accountId] },
            number: revisions.length + 1,
            previous: flaw === 'parent' ? 'x'.repeat(43) : previous,
          });
          revisions.push(revision);
          const isAllowed = roll.get(people[by].account) || (act === 'remove' && by === whom && roll.has(account));
          if (flaw || !isAllowed) continue;
          previous = revision.hash;
          if (act === 'remove') roll.delete(account);
          else if (act === 'add') roll.set(account, roll.get(account) ?? false);
          else if (roll.has(account)) roll.set(account, true);
        }

        const blank = blankGroup(revisions[0].hash, key);
        const { group } = replay(blank, revisions, noPins);
        expect(Object.values(group.members).map(({ account, admin }) => [account, admin])).to.eql([...roll]);
        const partway = replay(blank, revisions.slice(0, cut % revisions.length), noPins).group;
        expect(replay(partway, revisions, noPins).group).to.eql(group);
        expect(replay(blank, revisions, { ...noPins, invitedAt: previous }).group).to.eql(group);
      }),
      SEEDED,
    );
  });

  it('[K8] read back as written, and not with one bit changed or under another key', () => {
    fc.assert(
      fc.property(fc.string({ unit: 'binary', maxLength: 100 }), fc.nat(), (title, at) => {
        const { box, hash } = writeRevision(libsignal, people[0], key, { ...founding, title });
        expect(readRevision(libsignal, key, box)).to.deep.include({ ...founding, title, hash });
        expect([readRevision(libsignal, key, flipped(box, at)), readRevision(libsignal, newBoxKey(), box)]).to.eql([
          undefined,
          undefined,
        ]);
      }),
      SEEDED,
    );
  });

  it('are refused without an error, whatever a holder of the key has locked up', () => {
    const texts = fc.oneof(
      fc.json(),
      fc.json().map((body) => JSON.stringify({ body, signature: Buffer.alloc(64).toString('base64') })),
    );
    fc.assert(
      fc.property(texts, fc.base64String(), (text, garbage) => {
        expect(readRevision(libsignal, key, lockBox(libsignal, key, 'sealstream group revision v1\n', text))).to.equal(
          undefined,
        );
        expect(readRevision(libsignal, key, garbage)).to.equal(undefined);
      }),
      SEEDED,
    );
  });

  it('[K8] found no other group, and fill one to 1,000 accounts but no further', () => {
    const crowd = Array.from({ length: 997 }, (_, at) => entryOf({ ...people[0], account: `user${at}` }));
    const first = signed(people[0], { ...founding, add: [...founding.add, ...crowd] });
    expect(replay(blankGroup('x'.repeat(43), key), [first], noPins).applied).to.eql([]);
    const next = (remove) =>
      signed(people[0], { number: 2, previous: first.hash, add: [entryOf(people[3])], remove, promote: [] });
    const reached = (second) => replay(blankGroup(first.hash, key), [first, second], noPins).group.revision;
    expect([reached(next([])), reached(next([people[1].accountId]))]).to.eql([1, 2]);
  });
});

describe('Link codes', () => {
  const digits = fc.uint8Array({ minLength: 16, maxLength: 16 }).map((bytes) => Buffer.from(bytes).toString('hex'));
  const invalid = (work) => expect(work).to.throw().with.property('code', 'LINK_CODE_INVALID');

  it('are read however they are retyped', () => {
    const gaps = fc.array(fc.constantFrom('', '', ' ', '-', '–', '\n', '\u00a0'), { minLength: 32, maxLength: 32 });
    fc.assert(
      fc.property(digits, gaps, fc.boolean(), (code, between, shouts) => {
        const retyped = [...code].map((digit, at) => digit + between[at]).join('');
        expect(linkSecrets(shouts ? retyped.toUpperCase() : retyped)).to.eql(linkSecrets(code));
      }),
      SEEDED,
    );
  });

  it('[K7] depend on each of their 128 bits, which are all random', () => {
    fc.assert(
      fc.property(digits, fc.nat(127), (code, bit) => {
        const other = Buffer.from(flipped(Buffer.from(code, 'hex').toString('base64'), bit), 'base64').toString('hex');
        const both = [linkSecrets(code), linkSecrets(other)];
        const secrets = both.flatMap(({ linkId, key }) => [linkId, Buffer.from(key, 'base64').toString('base64url')]);
        expect(new Set(secrets).size).to.equal(4);
      }),
      SEEDED,
    );
    const codes = Array.from({ length: 100 }, () => BigInt(`0x${newLinkCode().replaceAll('-', '')}`));
    expect([codes.reduce((a, b) => a | b), codes.reduce((a, b) => a & b)]).to.eql([2n ** 128n - 1n, 0n]);
  });

  it('are refused with a digit too few, too many or wrong, and the error does not repeat them', () => {
    fc.assert(
      fc.property(digits, fc.constantFrom('', 'g', '00', 'é'), (code, last) => {
        invalid(() => linkSecrets(code.slice(0, 31) + last));
        expect(() => linkSecrets(code.slice(0, 31) + last)).not.to.throw(code.slice(0, 31));
      }),
      SEEDED,
    );
  });

  it('[K7] open their own payload whole, and nothing changed, foreign or ill-formed', () => {
    const { identityPrivateKey, accessKey, accountId, identityKey } = people[0];
    const names = fc.array(fc.string({ unit: 'binary' }), { maxLength: 5 });
    fc.assert(
      fc.property(digits, names, fc.nat(), fc.jsonValue(), (code, pinned, at, anything) => {
        const secrets = linkSecrets(code);
        const pins = pinned.map((name) => ({ accountId, identityKey, name }));
        const payload = { version: 1 as const, account: 'a', identityPrivateKey, accessKey, pins, groups: [] };
        const box = lockLink(libsignal, secrets, payload);
        expect(unlockLink(libsignal, secrets, box)).to.eql(payload);
        invalid(() => unlockLink(libsignal, secrets, flipped(box, at)));
        invalid(() => unlockLink(libsignal, linkSecrets(newLinkCode()), box));
        for (const other of [anything, { ...payload, version: 2 }])
          invalid(() => unlockLink(libsignal, secrets, lockLink(libsignal, secrets, other as any)));
      }),
      SEEDED,
    );
  });
});
