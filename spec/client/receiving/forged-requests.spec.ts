import { DecryptionErrorMessage, PlaintextContent } from '@signalapp/libsignal-client';
import { expect } from 'chai';
import { inWorld } from 'sealstream/testing';
import { identifiedEnvelope } from '../../../src/protocol/envelopes.js';
import { newIdentityKey } from '../../protocol/support.js';
import { accountIdOf } from '../../../src/wire/account-name.js';
import { serve } from './rogue.js';
import { glassStore, watch } from './support.js';

const QUIET = { sealedSender: 'disabled', deliveryReceipts: 'off' } as const;
let lastSerial = 0;

/** A retry request in anybody's name, for the envelope with `serial`, that shows the ratchet key of `original`. */
function request(from, deviceId, original, serial = Number(original.readBigUInt64BE(2))) {
  const error = DecryptionErrorMessage.forOriginal(original.subarray(11), original[10], serial, 1);
  const ciphertext = { type: 8, bytes: PlaintextContent.from(error).serialize() };
  const envelope = identifiedEnvelope({ serial: ++lastSerial, application: false, ciphertext });
  return { envelope, sender: { accountId: accountIdOf(from), deviceId } };
}

/** Alice has sent one message each to Bob and Carol. */
async function scene(world) {
  const { client, record, traffic, advance } = world;
  const glass = glassStore();
  const alice = await client('alice', { ...QUIET, autoStart: false, store: glass.store });
  const [bob, carol] = [await client('bob', QUIET), await client('carol', QUIET)];
  const posts = record(traffic({ client: alice, route: 'delivery/send' })).values;
  const [atBob, atCarol] = [watch(world, bob), watch(world, carol), watch(world, alice)];
  await alice.send('bob', 'for bob');
  await alice.send('carol', 'for carol');
  const [toBob, toCarol] = posts.map(({ body }) => Buffer.from(body.posts[0].envelopes[0].envelope, 'base64'));
  const claims = record(traffic({ client: alice, route: 'keys/claim' })).values;
  const ask = (...requests) => serve(world, alice, requests).then(() => advance('5m'));
  const resends = () => glass.count('copies WHERE resent_as IS NOT NULL');
  return { alice, bob, glass, atBob, atCarol, toBob, toCarol, claims, ask, resends };
}

describe('forged retry requests', () => {
  it("[K5] get no account, and no other device of the recipient's, a copy that was not made for it", () =>
    inWorld(async (world) => {
      const { bob, atCarol, toBob, ask, resends } = await scene(world);
      const atLaptop = watch(
        world,
        await world.client('bob', { ...QUIET, linkCode: await bob.devices.createLinkCode() }),
      );
      await ask(request('carol', 1, toBob), request('bob', 2, toBob), request('nobody', 1, toBob));
      expect([resends(), atCarol.read, atLaptop.read]).to.eql([0, ['for carol'], []]);
    }));

  for (const changed of ['identityKey', 'devices[0].registrationId']) {
    it(`[K5] get no copy for a device whose ${changed} is no longer the one that it was made for`, () =>
      inWorld(async (world) => {
        const { glass, toBob, ask, resends } = await scene(world);
        const other = changed === 'identityKey' ? newIdentityKey() : 0;
        glass.run(
          `UPDATE contacts SET record = json_set(record, '$.${changed}', ?) WHERE account_id = ?`,
          other,
          accountIdOf('bob'),
        );
        await ask(request('bob', 1, toBob));
        expect(resends()).to.equal(0);
      }));
  }

  it('[K5] [K8] get a former member no copy of a group message', () =>
    inWorld(async (world) => {
      const { alice, glass, toBob, ask, resends } = await scene(world);
      const { groupId } = await alice.groups.create({ title: 'three', members: ['bob', 'carol'] });
      await alice.send({ groupId }, 'for members');
      const [{ serial }] = glass.all('SELECT max(serial) AS serial FROM sends WHERE client_message_id IS NOT NULL');
      await alice.groups.removeMembers(groupId, ['bob']);
      await ask(request('bob', 1, toBob, serial));
      expect(resends()).to.equal(0);
      await ask(request('carol', 1, toBob, serial));
      expect(resends()).to.equal(1);
    }));

  it('[K5] reset a session only with its own ratchet key, and show the recipient nothing twice', () =>
    inWorld(async (world) => {
      const { atBob, toBob, toCarol, claims, ask, resends } = await scene(world);
      await ask(request('bob', 1, toCarol, Number(toBob.readBigUInt64BE(2))));
      expect([resends(), claims.length]).to.eql([1, 0]);
      await ask(request('bob', 1, toBob));
      expect(claims).to.have.length(1);
      expect(atBob).to.eql({ read: ['for bob'], faults: [] });
    }));

  it('[Y4] cause one repair in a flood, and no false word of loss', () =>
    inWorld(async (world) => {
      const { atBob, toBob, claims, ask } = await scene(world);
      await ask(...Array.from({ length: 100 }, () => request('bob', 1, toBob)));
      expect(claims).to.have.length(1);
      expect(atBob).to.eql({ read: ['for bob'], faults: [] });
    }));
});
