import { expect } from 'chai';
import { pullHostedRelayAfterWake } from 'sealstream';
import { inWorld } from 'sealstream/testing';
import { newIdentityKey } from '../../protocol/support.js';
import { bodies, IDENTIFIED, join, latest, numbered, refusalOf, sendAll, tamper, VOUCHED, watch } from './support.js';

/** Alice and Bob have talked. */
async function acquainted(world, options = {}) {
  const [alice, bob] = [await join(world, 'alice', options), await join(world, 'bob', options)];
  const changes = world.record(bob.identityChanges$).values;
  const { read, faults } = watch(world, bob);
  await alice.send('bob', 'hello');
  await world.advance('5s');
  read.length = 0;
  return { alice, bob, changes, read, faults, reinstall: () => join(world, 'alice', { ...options, reregister: true }) };
}

describe('identities', () => {
  it('gives both sides the same sixty digits, before any message too', () =>
    inWorld(async ({ client }) => {
      const [alice, bob, carol] = [await client('alice'), await client('bob'), await client('carol')];
      const number = await alice.safetyNumber(' BOB ');
      expect(number)
        .to.match(/^\d{60}$/)
        .and.to.equal(await bob.safetyNumber('alice'));
      expect(await carol.safetyNumber('bob')).not.to.equal(number);
      expect(await refusalOf(alice.safetyNumber('nobody'))).to.include({ code: 'UNKNOWN_ACCOUNT' });
    }));

  it('registers a name anew only on an assertion that says so, and stops the old device', () =>
    inWorld(VOUCHED, async (world) => {
      const alice = await join(world, 'alice');
      expect(await refusalOf(world.client('bob'))).to.include({ code: 'ASSERTION_REFUSED' });
      expect(await refusalOf(join(world, 'alice'))).to.include({ code: 'ACCOUNT_EXISTS' });
      await join(world, 'alice', { reregister: true });
      await world.advance('1m');
      expect(latest(alice.connection$)).to.eql({ state: 'stopped', reason: 'revoked' });
    }));

  for (const sealedSender of ['preferred', 'disabled']) {
    for (const first of ['their message', 'our send']) {
      it(`[F13] [K3] holds traffic both ways after a reinstall that ${first} shows, with sealing ${sealedSender}`, () =>
        inWorld(VOUCHED, async (world) => {
          const { advance } = world;
          const { bob, changes, read, faults, reinstall } = await acquainted(world, { sealedSender });
          const [carol, before] = [await join(world, 'carol'), await bob.safetyNumber('alice')];
          const alice = await reinstall();
          const atAlice = watch(world, alice);
          const steps = [
            () => sendAll(alice, 'bob', ['a1', 'a2']).then(() => advance('1s')),
            async () =>
              expect(await refusalOf(bob.send('alice', 'b1'))).to.include({
                code: 'UNTRUSTED_IDENTITY',
                pending: true,
              }),
          ];
          for (const step of first === 'our send' ? steps.reverse() : steps) await step();
          await carol.send('bob', 'c');
          await advance('10m');
          expect([read, atAlice.read, faults]).to.eql([['c'], [], []]);
          expect(latest(bob.diagnostics$)).to.include({ parkedMessages: 2, failedWork: 0, pendingSends: 1 });
          expect(changes).to.eql([{ account: 'alice', safetyNumber: await alice.safetyNumber('bob') }]);
          expect(changes[0].safetyNumber).not.to.equal(before);

          const restarted = await world.restart(bob);
          const after = watch(world, restarted);
          expect(latest(restarted.identityChanges$)).to.eql(changes[0]);
          await restarted.trustIdentity(changes[0]);
          await advance('1m');
          expect([after.read, atAlice.read, after.faults, atAlice.faults]).to.eql([['a1', 'a2'], ['b1'], [], []]);
          expect(latest(restarted.identityChanges$)).to.equal(undefined);
          expect(latest(restarted.diagnostics$)).to.include({ parkedMessages: 0, pendingMessages: 0, pendingSends: 0 });
        }));
    }
  }

  it('[K3] parks 1,000 messages, and reads all mail under the old key before it trusts the new', () =>
    inWorld(VOUCHED, async (world) => {
      const { alice, bob, changes, read, faults, reinstall } = await acquainted(world, IDENTIFIED);
      await bob.stopRelaySubscription();
      await sendAll(alice, 'bob', numbered(1010));
      await (await reinstall()).send('bob', 'new');
      await refusalOf(bob.send('alice', 'who?'));
      bob.startRelaySubscription();
      await world.advance('1m');
      expect(latest(bob.diagnostics$)).to.include({ parkedMessages: 1000 });

      await bob.trustIdentity(changes[0]);
      await world.advance('1m');
      expect(faults).to.eql([]);
      expect(read).to.eql([...numbered(1010), 'new']);
    }));

  it('[K3] [A1] looks for mail under the old key only once an acknowledgment is answered', () =>
    inWorld(VOUCHED, async (world) => {
      const { bob, changes, reinstall } = await acquainted(world, IDENTIFIED);
      await bob.stopRelaySubscription();
      await reinstall();
      await refusalOf(bob.send('alice', 'who?'));
      await (await join(world, 'carol')).send('bob', 'hi');
      world.intercept({ route: 'mailbox/acknowledge' }, (_, forward) => world.advance('5s').then(() => forward()));
      const requests = world.record(world.traffic({ client: bob, route: ['mailbox/pull', 'mailbox/acknowledge'] }));
      const woken = pullHostedRelayAfterWake({ client: bob });
      await world.advance('1s');
      await Promise.all([bob.trustIdentity(changes[0]), woken]);

      expect(requests.values.map(({ at }) => at - requests.values[0].at)).to.eql([0, 0, 5000]);
    }));

  it('[K3] releases parked mail with no need of the network', () =>
    inWorld(VOUCHED, async (world) => {
      const { bob, changes, read, reinstall } = await acquainted(world);
      await (await reinstall()).send('bob', 'new');
      await world.advance('1s');
      world.offline(bob);
      await bob.trustIdentity(changes[0]);
      await world.advance('1s');
      expect(read).to.eql(['new']);
    }));

  it('[K3] trusts only the latest change, and takes a repeat calmly', () =>
    inWorld(VOUCHED, async (world) => {
      const { bob, changes, reinstall } = await acquainted(world);
      await reinstall();
      await refusalOf(bob.send('alice', 'who?'));
      for (const wrong of [undefined, {}, { account: 'alice', safetyNumber: '0' }, { ...changes[0], account: 'carol' }])
        expect(await refusalOf(bob.trustIdentity(wrong))).to.include({ code: 'INVALID_ARGUMENT' });
      expect(latest(bob.identityChanges$)).to.eql(changes[0]);
      await Promise.all([bob.trustIdentity(changes[0]), bob.trustIdentity(changes[0])]);
      await bob.trustIdentity(changes[0]);
      await bob.send('alice', 'welcome back');
    }));

  for (const first of ['message', 'ephemeral message', 'bundle']) {
    it(`[K3] reports a change that their ${first} shows, and loses no old mail, under 'trust-and-report'`, () =>
      inWorld(VOUCHED, async (world) => {
        const { alice, bob, changes, read, faults, reinstall } = await acquainted(world, {
          identityPolicy: 'trust-and-report',
        });
        const typing = world.record(bob.ephemeral$.pipe(bodies));
        const slow = world.intercept({ client: bob, route: 'frame/durable-message' }, { status: 200 });
        await alice.send('bob', 'old');
        const renewed = await reinstall();
        if (first === 'bundle') await bob.send('alice', 'welcome back');
        if (first === 'ephemeral message') await renewed.send('bob', 'typing', { ephemeral: true });
        await renewed.send('bob', 'new');
        await world.advance('1s');
        slow();
        world.offline(bob, '1s');
        await world.advance('1m');
        expect({ read, faults }).to.eql({ read: ['old', 'new'], faults: [] });
        expect(typing.values).to.eql(first === 'ephemeral message' ? ['typing'] : []);
        expect(changes).to.eql([{ account: 'alice', safetyNumber: await renewed.safetyNumber('bob') }]);
      }));
  }

  it('[K3] reports no change for a first message that does not decrypt', () =>
    inWorld(VOUCHED, async (world) => {
      const { bob, changes, faults, reinstall } = await acquainted(world, IDENTIFIED);
      const alice = await reinstall();
      world.intercept({ client: bob, route: 'keys/claim' }, 'hung');
      tamper(world, alice);
      await alice.send('bob', 'new');
      await world.advance('1s');
      expect({ changes, faults }).to.eql({ changes: [], faults: ['DECRYPTION_FAILED'] });
    }));

  it('[K2] encrypts nothing for a further device that the Relay offers under another identity', () =>
    inWorld(VOUCHED, async (world) => {
      const { alice, bob, changes } = await acquainted(world, IDENTIFIED);
      await world.client('alice', { linkCode: await alice.devices.createLinkCode() });
      const identityKey = newIdentityKey();
      world.intercept({ client: bob, route: 'keys/claim' }, async (_, forward) => ({
        body: { accounts: (await forward()).body.accounts.map((keys) => ({ ...keys, identityKey })) },
      }));
      const posts = world.record(world.traffic({ client: bob, route: 'delivery/send' }));
      expect(await refusalOf(bob.send('alice', 'secret'))).to.include({ code: 'UNTRUSTED_IDENTITY' });
      expect(changes).to.have.length(1);
      expect(
        posts.values.flatMap(({ body }) => body.posts[0].envelopes.map(({ deviceId }) => deviceId)),
      ).not.to.include(2);
    }));

  it('[K2] refuses prekeys that the pinned identity did not sign', () =>
    inWorld(async ({ client, intercept }) => {
      const [alice] = [await client('alice'), await client('bob')];
      const identityKey = newIdentityKey();
      intercept({ route: 'keys/claim' }, async (_, forward) => ({
        body: { accounts: (await forward()).body.accounts.map((keys) => ({ ...keys, identityKey })) },
      }));
      expect(await refusalOf(alice.send('bob', 'secret'))).to.include({ code: 'INVALID_PREKEYS' });
    }));
});
