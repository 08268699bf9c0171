import { expect } from 'chai';
import { firstValueFrom } from 'rxjs';
import { codeOf, failureOf, withDevices } from './groups/support.js';

const POSTS = ['delivery/send', 'sealed/send', 'sealed/group'];
const statusOf = (device, id) => firstValueFrom(device.sendStatus(id));

describe('what became of a send', () => {
  it('[S11] fails with a code, which outlives a restart', () =>
    withDevices(async ({ device, settle }) => {
      const alice = await device('alice');
      await alice.enqueue('nobody', 'hi', { clientMessageId: 'a' });
      await settle();
      await alice.restart();

      expect(await statusOf(alice, 'a')).to.eql({
        clientMessageId: 'a',
        state: 'failed',
        to: 'nobody',
        code: 'UNKNOWN_ACCOUNT',
      });
      expect(await alice.deliveryOf('a')).to.eql([{ account: 'nobody', state: 'failed', code: 'UNKNOWN_ACCOUNT' }]);
      expect(await alice.deliveryOf('unknown')).to.eql([]);
    }));

  it('gives an enqueued message the id that its recipient sees', () =>
    withDevices(async ({ devices, settle }) => {
      const [alice, bob] = await devices('alice bob');
      const { id } = await alice.enqueue('bob', 'hi');
      await settle();
      expect(bob.got[0].id).to.equal(id);
    }));

  for (const sealedSender of ['preferred', 'disabled']) {
    it(`[S11] names each member's state, and those left out of an enqueued message, with sealing ${sealedSender}`, () =>
      withDevices(async ({ devices, device, group, settle }) => {
        const [alice, bob, carol, dave] = await devices('alice bob carol dave', { sealedSender });
        const to = await group(alice, [bob, carol, dave]);
        await dave.close();
        await device('carol');
        await alice.enqueue(to, 'hi', { clientMessageId: 'a' });
        await settle();
        await bob.markRead(bob.got);
        await settle();

        expect(await alice.deliveryOf('a')).to.eql([
          { account: 'bob', state: 'read' },
          { account: 'carol', state: 'failed', code: 'UNTRUSTED_IDENTITY' },
          { account: 'dave', state: 'sent' },
        ]);
        expect(alice.faults).to.eql(['UNTRUSTED_IDENTITY']);
      }));

    it(`[S11] fails a group message that reaches nobody, with sealing ${sealedSender}`, () =>
      withDevices(async ({ devices, device, group }) => {
        const [alice, bob] = await devices('alice bob', { sealedSender });
        const to = await group(alice, [bob]);
        await device('bob');

        const error = await failureOf(alice.send(to, 'hi', { clientMessageId: 'a' }));
        expect([error.code, !!error.pending]).to.eql(['UNTRUSTED_IDENTITY', false]);
        expect(await statusOf(alice, 'a')).to.include({ state: 'failed', code: 'UNTRUSTED_IDENTITY' });
      }));
  }

  it('[S11] [U7] fails what a lost phone never confirmed, and sends it to the new one only when asked', () =>
    withDevices(async ({ devices, device, settle, record }) => {
      const [alice, phone] = await devices('alice bob');
      await alice.send('bob', 'arrived', { clientMessageId: 'a' });
      await settle();
      const before = await alice.safetyNumber('bob');
      await phone.close();
      await alice.send('bob', 'waited', { clientMessageId: 'b' });
      const bob = await device('bob');

      const changes = record(alice.identityChanges$);
      const after = await alice.safetyNumber('bob');
      expect(after)
        .to.equal(await bob.safetyNumber('alice'))
        .and.not.to.equal(before);
      expect(changes.values).to.eql([{ account: 'bob', safetyNumber: after }]);

      await alice.trustIdentity(changes.values[0]);
      await settle();
      expect(await statusOf(alice, 'a')).to.include({ state: 'delivered' });
      expect(await statusOf(alice, 'b')).to.include({ state: 'failed', code: 'RECIPIENT_REPLACED' });
      expect([bob.bodies(), alice.faults]).to.eql([[], ['RECIPIENT_REPLACED']]);

      await alice.send('bob', 'waited', { clientMessageId: 'b' });
      await settle();
      expect(bob.bodies()).to.eql(['waited']);
      expect(await statusOf(alice, 'b')).to.include({ state: 'delivered' });
    }));

  it('[U7] gives the safety number of the pin while the Relay is out of reach', () =>
    withDevices(async ({ devices, offline }) => {
      const [alice] = await devices('alice bob carol');
      const known = await alice.safetyNumber('bob');
      offline(alice.client);
      expect(await alice.safetyNumber('bob')).to.equal(known);
      expect(await codeOf(alice.safetyNumber('carol'))).to.equal('RELAY_UNREACHABLE');
    }));
});

describe('cancel', () => {
  for (const recipient of ['a contact', 'a group']) {
    it(`[S12] withdraws a message for ${recipient} that never left, and no other`, () =>
      withDevices(async ({ devices, group, offline, advance }) => {
        const [alice, bob] = await devices('alice bob');
        const to = recipient === 'a group' ? await group(alice, [bob]) : 'bob';
        await alice.send(to, 'first', { clientMessageId: 'first' });
        const mend = offline(alice.client);
        for (const id of ['a', 'b', 'c']) await alice.enqueue(to, id, { clientMessageId: id });
        await advance('5s');

        const verdicts = await Promise.all(['a', 'a', 'c', 'first', 'unknown'].map((id) => alice.cancel(id)));
        mend();
        await advance('2m');
        expect(verdicts).to.eql([true, true, true, false, false]);
        expect(await statusOf(alice, 'a')).to.include({ state: 'failed', code: 'SEND_CANCELLED' });
        expect([bob.bodies(), alice.faults, bob.faults]).to.eql([['first', 'b'], [], []]);
      }));
  }

  for (const fate of ['response-lost', 'hung'] as const) {
    it(`[S12] gives false once the Relay may have the message, also after a restart: ${fate}`, () =>
      withDevices(async ({ devices, intercept, advance }) => {
        const [alice, bob] = await devices('alice bob');
        const mend = intercept({ client: 'alice', route: POSTS }, fate);
        await alice.enqueue('bob', 'a', { clientMessageId: 'a' });
        await advance('100ms');

        expect(await alice.cancel('a')).to.equal(false);
        await alice.restart();
        expect(await alice.cancel('a')).to.equal(false);
        mend();
        await advance('2m');
        expect(bob.bodies()).to.eql(['a']);
      }));
  }

  it('[S12] rejects the send() that waits for the message', () =>
    withDevices(async ({ devices, intercept, advance }) => {
      const [alice] = await devices('alice bob');
      intercept({ client: 'alice', route: 'keys' }, 'hung');
      const sent = codeOf(alice.send('bob', 'a', { clientMessageId: 'a' }));
      await advance('1s');
      expect([await alice.cancel('a'), await sent]).to.eql([true, 'SEND_CANCELLED']);
    }));
});

describe('deliverWithinMs', () => {
  it('[S12] holds for a group, and for a sender that was closed meanwhile', () =>
    withDevices(async ({ devices, group, offline, advance, settle }) => {
      const [alice, bob] = await devices('alice bob');
      const to = await group(alice, [bob]);
      await bob.stop();
      await alice.send(to, 'on the Relay', { deliverWithinMs: 60_000 });
      const mend = offline('alice');
      await alice.enqueue(to, 'in the outbox', { deliverWithinMs: 60_000, clientMessageId: 'a' });
      await alice.enqueue(to, 'in time', { deliverWithinMs: 600_000 });
      await alice.close();
      await advance('2m');
      mend();
      await alice.restart();
      await bob.restart();
      await settle();

      expect(await statusOf(alice, 'a')).to.include({ state: 'failed', code: 'SEND_EXPIRED' });
      expect([bob.bodies(), bob.faults]).to.eql([['in time'], []]);
    }));

  for (const deliverWithinMs of [0, -1, 1.5, '60', NaN]) {
    it(`refuses ${deliverWithinMs}`, () =>
      withDevices(async ({ device }) => {
        const { code, message } = await failureOf((await device('alice')).send('bob', 'a', { deliverWithinMs }));
        expect([code, message.includes('deliverWithinMs')]).to.eql(['INVALID_ARGUMENT', true]);
      }));
  }
});
