import { expect } from 'chai';
import { codeOf, opens, senderKeysOf, unsealed, withDevices } from './support.js';

/** Sends to the group, and gives what the sender key protects, as `witness` finds it under the seal. */
function eavesdrop({ record, traffic, settle }, to, witness) {
  const posts = record(traffic({ route: 'sealed/group' }));
  return async (sender, body) => {
    await sender.send(to, body);
    await settle();
    return unsealed(posts.values.at(-1), witness);
  };
}

describe('Sender keys', () => {
  for (const how of ['is removed', 'leaves']) {
    it(`[K8] rotate for every sender when a member ${how}, so that the member's keys open nothing later`, () =>
      withDevices(async (world) => {
        const [alice, bob, carol] = await world.devices('alice bob carol');
        const senders = [alice, await world.link(alice), carol];
        const [to, other] = [await world.group(alice, [bob, carol]), await world.group(alice, [bob, carol])];
        const say = eavesdrop(world, to, carol);
        for (const sender of senders) await say(sender, 'first');
        await eavesdrop(world, other, carol)(alice, 'elsewhere');
        const stolen = senderKeysOf(bob);
        const before: any[] = [];
        for (const sender of senders) before.push(await say(sender, 'second'));

        await (how === 'leaves' ? bob.groups.leave(to.groupId) : alice.groups.removeMembers(to.groupId, ['bob']));
        for (const [index, sender] of senders.entries()) {
          const after = await say(sender, 'secret');
          expect(await opens(stolen, before[index])).to.equal(true);
          expect(await opens([...stolen, ...senderKeysOf(bob)], after)).to.equal(false);
          expect(after.distributionId()).not.to.equal(before[index].distributionId());
        }
        expect(await opens(stolen, await eavesdrop(world, other, carol)(alice, 'unrotated'))).to.equal(true);
        expect(bob.bodies()).not.to.include('secret');
        expect(carol.bodies().filter((body) => body === 'secret')).to.have.length(2);
      }));
  }

  it("[K8] rotate once a sender learns that a member's device, or one of its own, is gone", () =>
    withDevices(async (world) => {
      const [alice, bob, carol] = await world.devices('alice bob carol');
      const [bobs, alices] = [await world.link(bob), await world.link(alice)];
      const say = eavesdrop(world, await world.group(alice, [bob, carol]), carol);
      await say(alice, 'first');
      const [fromBobs, fromAlices] = [senderKeysOf(bobs), senderKeysOf(alices)];
      expect(await opens(fromBobs, await say(alice, 'second'))).to.equal(true);
      await alice.devices.remove(alices.deviceId);
      expect(await opens(fromAlices, await say(alice, 'third'))).to.equal(false);

      const stolen = senderKeysOf(bobs);
      await bob.devices.remove(bobs.deviceId);
      await say(alice, 'the Relay refuses the stale set');
      expect(await opens(stolen, await say(alice, 'fifth'))).to.equal(false);
      expect([alices.got.length, bobs.got.length, bob.got.length]).to.eql([2, 3, 5]);
    }));

  it('open nothing earlier for a new member, and are not rotated for one', () =>
    withDevices(async (world) => {
      const [alice, bob, carol] = await world.devices('alice bob carol');
      const to = await world.group(alice, [bob]);
      const say = eavesdrop(world, to, bob);
      const earlier = [await say(alice, 'one'), await say(alice, 'two')];
      await alice.groups.addMembers(to.groupId, ['carol']);
      // Carol's key is caught as it was handed out, before it has opened anything.
      let handedOut;
      world.intercept({ route: 'sealed/group', times: 1 }, async () => {
        await world.advance('1s');
        handedOut = senderKeysOf(carol);
      });
      const later = await say(alice, 'three');

      expect(await Promise.all([...earlier, later].map((message) => opens(handedOut, message)))).to.eql([
        false,
        false,
        true,
      ]);
      expect(later.distributionId()).to.equal(earlier[0].distributionId());
      expect(carol.bodies()).to.eql(['three']);
    }));

  it('[K8] are bound to their group: one that is used for another opens nothing', () =>
    withDevices(async ({ devices, group, settle }) => {
      const [alice, bob] = await devices('alice bob');
      const [first, second] = [await group(alice, [bob]), await group(alice, [bob])];
      await alice.send(first, 'one');
      for (const table of ['distributions', 'holders'])
        alice.sql.run(`UPDATE ${table} SET group_id = ?`, second.groupId);
      await alice.send(second, 'two');
      await settle();
      expect([bob.bodies(), bob.faults]).to.eql([['one'], ['INVALID_ENVELOPE']]);
    }));

  it('[K8] are made good by a resend for a member who lost one, with one copy of each message', () =>
    withDevices(async ({ devices, link, group, settle }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      const laptop = await link(bob);
      const to = await group(alice, [bob, carol]);
      await alice.send(to, 'one');
      await settle();
      bob.sql.run('DELETE FROM sender_keys');
      const { id } = await alice.send(to, 'two');
      await settle();
      await alice.send(to, 'three');
      await settle();

      for (const device of [bob, laptop, carol]) expect(device.bodies()).to.eql(['one', 'two', 'three']);
      expect(bob.got[1]).to.include({ id, ...to });
      expect([bob.faults, laptop.faults]).to.eql([['DECRYPTION_FAILED'], []]);
    }));

  it('[K8] never reach a former member through a retry request, and nor does a message', () =>
    withDevices(async ({ devices, group, settle, advance }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      const to = await group(alice, [bob, carol]);
      await alice.send(to, 'one');
      await settle();
      await bob.stopRelaySubscription();
      bob.sql.run('DELETE FROM sender_keys');
      await alice.send(to, 'two');
      await alice.groups.removeMembers(to.groupId, ['bob']);
      await alice.send(to, 'three');
      bob.startRelaySubscription();
      await advance('1m');

      expect([bob.bodies(), senderKeysOf(bob)]).to.eql([['one'], []]);
      expect(bob.faults).to.eql(['DECRYPTION_FAILED', 'MESSAGE_LOST']);
      expect(await codeOf(bob.send(to, 'hello?'))).to.equal('NOT_A_MEMBER');
    }));

  it('are replaced after 14 days, and tokens and certificates are renewed meanwhile', () =>
    withDevices(async (world) => {
      const [alice, bob] = await world.devices('alice bob');
      const say = eavesdrop(world, await world.group(alice, [bob]), bob);
      const ids = [(await say(alice, 'day 0')).distributionId()];
      for (const wait of ['13d', '1d']) {
        await world.fastForward(wait);
        ids.push((await say(alice, 'later')).distributionId());
      }
      expect(ids.map((id) => id === ids[0])).to.eql([true, true, false]);
      expect([bob.got.length, bob.faults]).to.eql([3, []]);
    }));
});
