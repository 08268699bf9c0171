import { expect } from 'chai';
import { firstValueFrom } from 'rxjs';
import { accountIdOf } from '../../../src/wire/account-name.js';
import { codeOf, failureOf, secretsOf, withDevices } from '../groups/support.js';

const nextChange = (device): Promise<any> => firstValueFrom(device.identityChanges$);

describe('rejectIdentity', () => {
  it('[K2] keeps the pin, and releases the mail that a false key held up in both directions', () =>
    withDevices(async ({ devices, intercept, settle, record }) => {
      const [alice, bob, mallory] = await devices('alice bob mallory');
      await alice.send('bob', 'one');
      await settle();
      const changes = record(alice.identityChanges$).values as any[];
      const accounts = [{ accountId: accountIdOf('bob'), identityKey: secretsOf(mallory).identityKey, devices: [] }];
      intercept({ client: alice.client, route: 'keys/claim', times: 2 }, { body: { accounts } });
      const typing = () => codeOf(alice.send('bob', 'typing', { ephemeral: true }));
      expect(await typing()).to.equal('UNTRUSTED_IDENTITY');
      await bob.send('alice', 'parked');
      expect(await failureOf(alice.send('bob', 'two'))).to.include({ pending: true });
      await settle();
      expect(alice.bodies()).to.eql([]);

      await alice.rejectIdentity(changes[0]);
      await alice.rejectIdentity(changes[0]);
      expect(await typing()).to.equal('IDENTITY_REJECTED');
      await settle();
      expect([alice.bodies(), bob.bodies(), changes.length]).to.eql([['parked'], ['one', 'two'], 1]);
      expect(await alice.safetyNumber('bob')).to.equal(await bob.safetyNumber('alice'));
    }));

  it('[K2] reports and acknowledges mail under the refused key, fails sends, and is undone by trustIdentity', () =>
    withDevices(async ({ devices, device, settle }) => {
      const [alice] = await devices('alice bob');
      await alice.send('bob', 'one');
      await settle();
      const newBob = await device('bob');
      await newBob.send('alice', 'parked');
      await settle();
      const change = await nextChange(alice);
      await alice.rejectIdentity(change);
      await newBob.send('alice', 'later');
      await settle();
      expect(alice.faults).to.eql(['IDENTITY_REJECTED', 'IDENTITY_REJECTED']);
      await alice.restart();
      const refusal = await failureOf(alice.send('bob', 'two'));
      expect([refusal.code, !!refusal.pending]).to.eql(['IDENTITY_REJECTED', false]);

      await alice.trustIdentity(change);
      await newBob.send('alice', 'trusted');
      await alice.send('bob', 'three');
      await settle();
      expect([alice.bodies(), newBob.bodies()]).to.eql([['trusted'], ['three']]);
      expect(await codeOf(alice.rejectIdentity(change))).to.equal('INVALID_ARGUMENT');
    }));
});
