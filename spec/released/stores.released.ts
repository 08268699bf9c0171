import { expect } from 'chai';
import { firstValueFrom } from 'rxjs';
import { current, releases } from './builds.js';
import { inDeployment, introduce } from './deployment.js';
import { eventually } from './eventually.js';

const KEYS = { 'no key': undefined, 'a passphrase': 'correct horse', 'a raw key': new Uint8Array(32).fill(7) };

// Alice upgrades. The Relay and everybody else stay on the release.
for (const release of releases) {
  for (const [keyed, key] of Object.entries(KEYS)) {
    describe(`a store of ${release.name} with ${keyed}, opened by the current client`, () => {
      const withContact = (test) =>
        inDeployment(release, async (deployment) => {
          const alice = await deployment.device(release, 'alice', { key });
          const bob = await deployment.device(release, 'bob');
          await introduce(alice, bob);
          await test(alice, bob, deployment);
        });

      it('keeps its identity, sessions, prekeys and sent messages', () =>
        withContact(async (alice, bob, deployment) => {
          const safetyNumber = await alice.client.safetyNumber('bob');
          const sent = await alice.client.send('bob', 'before', { clientMessageId: 'before' });
          const messages = await bob.receives('before');
          await alice.close();
          await bob.client.send('alice', 'on the old session');
          await (await deployment.device(release, 'carol')).client.send('alice', 'on an old prekey');

          await alice.open(current);
          await alice.receives('on the old session', 'on an old prekey');
          expect(await alice.client.safetyNumber('bob')).to.equal(safetyNumber);
          expect(await alice.client.send('bob', 'before', { clientMessageId: 'before' })).to.include({ id: sent.id });
          await bob.client.markRead(messages);
          await alice.getsReceipt('read', 'bob', 'before');
          expect(await firstValueFrom(alice.client.sendStatus('before'))).to.include({ state: 'read' });
          await alice.client.send('bob', 'after');
          expect((await bob.receives('after'))[0]).to.include({ arrivedSealed: true });
        }));

      it('hands over the mail that was decrypted but not handled, with no need of the Relay, and only once', () =>
        withContact(async (alice, bob, deployment) => {
          const { groupId } = await bob.client.groups.create({ title: 'Climbers', members: ['alice'] });
          await alice.open(release, { consumes: false });
          const { id, sentAt } = await bob.client.send('alice', 'text', { contentType: 'text/plain' });
          await bob.client.send('alice', Uint8Array.of(0, 255));
          const last = await bob.client.send({ groupId }, 'in the group');
          await alice.shows({ pendingMessages: 3 });
          await alice.close();
          await bob.close();
          await deployment.stopRelay();

          await alice.open(current);
          const [first, , third] = await alice.receives('text', Uint8Array.of(0, 255), 'in the group');
          expect(first).to.include({ id, sentAt, contentType: 'text/plain' });
          expect(third).to.include({ id: last.id, groupId });
          await deployment.startRelay(release);
          await bob.open(release);
          await introduce(bob, alice);
        }));

      it('sends what waited in the outbox, in order', () =>
        withContact(async (alice, bob, deployment) => {
          const carol = await deployment.device(release, 'carol');
          const dave = await deployment.device(release, 'dave');
          const { groupId } = await alice.client.groups.create({ title: 'Climbers', members: ['dave'] });
          await eventually(async () => expect(await dave.client.groups.list()).to.have.length(1));
          for (const device of [bob, carol, dave]) await device.close();
          await deployment.stopRelay();
          const refusal = await alice.client
            .send('bob', 'encrypted', { clientMessageId: 'tried' })
            .catch((error) => error);
          expect(refusal).to.include({ code: 'RELAY_UNREACHABLE', pending: true });
          await alice.client.enqueue('bob', 'behind it');
          await alice.client.enqueue('carol', 'with no session');
          await alice.client.enqueue({ groupId }, 'to the group');
          await alice.close();
          alice.faults.splice(0).forEach((code) => expect(code).to.equal('RELAY_UNREACHABLE'));

          await deployment.startRelay(release);
          await alice.open(current);
          for (const device of [bob, carol, dave]) await device.open(release);
          expect((await bob.receives('encrypted', 'behind it'))[0]).to.include({ clientMessageId: 'tried' });
          await carol.receives('with no session');
          await dave.receives('to the group');
          await alice.shows({ pendingSends: 0 });
        }));

      it('keeps mail parked in both directions until the changed identity is trusted', () =>
        withContact(async (alice, bob, deployment) => {
          await bob.close();
          const reinstalled = await deployment.device(release, 'bob');
          await reinstalled.client.send('alice', 'parked');
          await alice.shows({ parkedMessages: 1 });
          const refusal = await alice.client.send('bob', 'held').catch((error) => error);
          expect(refusal).to.include({ code: 'UNTRUSTED_IDENTITY', pending: true });

          await alice.open(current);
          await alice.shows({ parkedMessages: 1, pendingSends: 1 });
          const change = await firstValueFrom<any>(alice.client.identityChanges$);
          expect(change).to.eql({ account: 'bob', safetyNumber: await reinstalled.client.safetyNumber('alice') });
          await alice.client.trustIdentity(change);
          await alice.receives('parked');
          await reinstalled.receives('held');
          expect(new Set(alice.faults.splice(0))).to.eql(new Set(['UNTRUSTED_IDENTITY']));
        }));

      it('keeps its groups, their sender keys and its place as admin', () =>
        withContact(async (alice, bob, deployment) => {
          const group = await alice.client.groups.create({ title: 'Climbers', members: ['bob'] });
          const to = { groupId: group.groupId };
          await alice.client.send(to, 'before');
          await bob.receives('before');
          await bob.client.send(to, 'answer');
          await alice.receives('answer');
          await alice.close();
          await bob.client.send(to, 'under the old sender key');

          await alice.open(current);
          expect(await alice.client.groups.list()).to.have.length(1);
          expect(await alice.client.groups.get(to.groupId)).to.deep.include(group);
          await alice.receives('under the old sender key');
          await alice.client.send(to, 'after');
          await bob.receives('after');
          const carol = await deployment.device(release, 'carol');
          await alice.client.groups.addMembers(to.groupId, ['carol']);
          await alice.client.send(to, 'welcome');
          for (const reader of [bob, carol]) await reader.receives('welcome');
        }));

      it('stays linked, as the first device and as a later one', () =>
        withContact(async (phone, bob, deployment) => {
          const laptop = await deployment.link(release, phone, { key });
          await laptop.client.send('bob', 'before');
          for (const reader of [bob, phone]) await reader.receives('before');

          for (const [upgraded, other] of [
            [laptop, phone],
            [phone, laptop],
          ]) {
            const { deviceId } = upgraded.client;
            await upgraded.open(current);
            expect(upgraded.client.deviceId).to.equal(deviceId);
            await upgraded.client.send('bob', 'after');
            await bob.receives('after');
            expect((await other.receives('after'))[0]).to.include({ sentTo: 'bob' });
            await bob.client.send('alice', 'to both');
            for (const reader of [phone, laptop]) await reader.receives('to both');
          }
        }));

      it('answers a retry request for a message that the release sent', () =>
        inDeployment(release, async (deployment) => {
          const alice = await deployment.device(release, 'alice', { key });
          const bob = await deployment.device(release, 'bob');
          const restore = await bob.backUp();
          await bob.open(release);
          await introduce(alice, bob);
          await alice.getsReceipt('relay', 'bob', bob.messages[0].clientMessageId);
          await restore();
          await alice.client.send('bob', 'under the lost session');

          await alice.open(current);
          await bob.open(release);
          await bob.receives('under the lost session');
          expect(new Set(bob.faults.splice(0))).to.eql(new Set(['DECRYPTION_FAILED']));
        }));
    });
  }
}
