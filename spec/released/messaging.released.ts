import { expect } from 'chai';
import { firstValueFrom } from 'rxjs';
import { mixesOf } from './builds.js';
import { inDeployment, introduce } from './deployment.js';
import { eventually } from './eventually.js';

for (const mix of mixesOf('relay', 'alice', 'bob')) {
  describe(`messages: ${mix.title}`, () => {
    const withPair = (test, aliceOptions = {}) =>
      inDeployment(mix.relay, async (deployment) => {
        const alice = await deployment.device(mix.alice, 'alice', aliceOptions);
        await test(alice, await deployment.device(mix.bob, 'bob'), deployment);
      });

    it('makes first contact, with every field intact, and then seals mail both ways', () =>
      withPair(async (alice, bob) => {
        const options = { clientMessageId: 'first', contentType: 'text/plain' };
        const { id, sentAt } = await alice.client.send('bob', 'héllo 👋', options);
        const [first] = await bob.receives('héllo 👋');
        const sender = { account: 'alice', deviceId: 1 };
        expect(first).to.deep.include({ ...options, id, sentAt, sender, arrivedSealed: false });

        const bytes = Uint8Array.from({ length: 128 * 1024 }, (_, index) => index);
        await bob.client.send('alice', bytes);
        const [answer] = await alice.receives(bytes);
        await alice.client.send('bob', 'sealed');
        const [second] = await bob.receives('sealed');
        expect([answer.arrivedSealed, second.arrivedSealed]).to.eql([true, true]);
      }));

    it('shows both sides the same safety number', () =>
      withPair(async (alice, bob) => {
        expect(await alice.client.safetyNumber('bob'))
          .to.match(/^\d{60}$/)
          .and.to.equal(await bob.client.safetyNumber('alice'));
      }));

    it('confirms a message with a receipt of each kind', () =>
      withPair(async (alice, bob) => {
        const { clientMessageId } = await alice.client.send('bob', 'confirm this');
        const messages = await bob.receives('confirm this');
        await alice.getsReceipt('relay', 'bob', clientMessageId);
        await alice.getsReceipt('delivered', 'bob', clientMessageId);
        await bob.client.markRead(messages);
        await alice.getsReceipt('read', 'bob', clientMessageId);
        await bob.client.markViewed(messages);
        await alice.getsReceipt('viewed', 'bob', clientMessageId);
        expect(await firstValueFrom(alice.client.sendStatus(clientMessageId))).to.include({ state: 'viewed' });
      }));

    it('delivers an ephemeral message', () =>
      withPair(async (alice, bob) => {
        await introduce(alice, bob);
        await bob.connects();
        await alice.client.send('bob', 'typing', { ephemeral: true });
        await eventually(() => expect(bob.ephemeral.map(({ body }) => body)).to.eql(['typing']));
      }));

    it('delivers a backlog of several pages in order', () =>
      withPair(async (alice, bob) => {
        await introduce(alice, bob);
        await bob.close();
        const bodies = Array.from({ length: 250 }, (_, index) => `message ${index}`);
        await Promise.all(bodies.map((body) => alice.client.send('bob', body)));
        await bob.open(mix.bob);
        await bob.receives(...bodies);
      }));

    for (const sealedSender of ['preferred', 'disabled']) {
      it(`resends on a retry request from a device that lost its session, with sealing ${sealedSender}`, () =>
        withPair(
          async (alice, bob) => {
            const restore = await bob.backUp();
            await bob.open(mix.bob);
            await introduce(alice, bob);
            // This also shows that the Relay will not deliver the first message again.
            await alice.getsReceipt('relay', 'bob', bob.messages[0].clientMessageId);
            await restore();

            const { id } = await alice.client.send('bob', 'under the lost session');
            await bob.open(mix.bob);
            expect((await bob.receives('under the lost session'))[0].id).to.equal(id);
            expect(new Set(bob.faults.splice(0))).to.eql(new Set(['DECRYPTION_FAILED']));
            await introduce(alice, bob);
          },
          { sealedSender },
        ));
    }

    it('holds the mail of a contact who reinstalled, until the new key is trusted', () =>
      withPair(async (alice, bob, deployment) => {
        await introduce(alice, bob);
        await alice.close();
        const reinstalled = await deployment.device(mix.alice, 'alice');
        await reinstalled.client.send('bob', 'new phone');
        await bob.shows({ parkedMessages: 1 });
        const safetyNumber = await reinstalled.client.safetyNumber('bob');
        await eventually(() => expect(bob.identityChanges).to.eql([{ account: 'alice', safetyNumber }]));
        await bob.client.trustIdentity(bob.identityChanges[0]);
        await bob.receives('new phone');
      }));
  });
}
