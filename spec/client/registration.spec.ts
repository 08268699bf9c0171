import { expect } from 'chai';
import { memoryStore } from 'sealstream';
import { inWorld } from 'sealstream/testing';
import { codeOf, failureOf, jwt, registration, withDevices } from './groups/support.js';

describe('Registration', () => {
  for (const fate of ['request-lost', 'response-lost', 'hung'] as const) {
    it(`keeps the name after a registration's fate is ${fate}, on the same store`, () =>
      inWorld(async ({ client, intercept, record, advance }) => {
        const store = memoryStore();
        intercept({ route: 'auth/register', times: 1 }, fate);
        expect(await failureOf(client('alice', { store }))).to.include({ code: 'RELAY_UNREACHABLE', retryable: true });
        const alice = await client('Alice', { store });
        const got = record(alice.consume());
        await (await client('bob')).send('alice', 'hi');
        await advance('1s');
        expect([alice.deviceId, got.values.map(({ body }) => body)]).to.eql([1, ['hi']]);
      }));
  }

  it('refuses a name that is taken, in any spelling, and leaves the store fit for another', () =>
    inWorld(async ({ client }) => {
      const alice = await client('alice');
      const store = memoryStore();
      expect(await failureOf(client(' ALICE ', { store }))).to.include({ code: 'ACCOUNT_EXISTS', retryable: false });
      const other = await client('alice2', { store });
      expect(await other.send('alice', 'hi')).to.include({ recipientDeviceCount: 1 });
      expect(await alice.devices.list()).to.have.length(1);
    }));

  it('resumes a used store with no network, and refuses it to another account', () =>
    inWorld(async ({ client, offline }) => {
      const store = memoryStore();
      await (await client('alice', { store })).close();
      offline('alice');
      expect(await codeOf(client('bob', { store }))).to.equal('STORE_ACCOUNT_MISMATCH');
      expect(await client('alice', { store })).to.include({ account: 'alice', deviceId: 1 });
    }));

  it('asks for a JWT only to register, and says why one is refused', () =>
    inWorld({ relay: { registration } }, async ({ client, restart }) => {
      const store = memoryStore();
      const join = (getIdentityAssertion) => client('alice', { store, getIdentityAssertion });
      const refusals: [string, RegExp, unknown][] = [
        ['ASSERTION_REFUSED', /is missing/, undefined],
        ['ASSERTION_REFUSED', /another account/, () => jwt({ sub: 'bob' })],
        ['ASSERTION_REFUSED', /expired/, () => jwt({ sub: 'alice', exp: 1 })],
        ['ASSERTION_REFUSED', /getIdentityAssertion failed/, () => Promise.reject(new Error('The backend is down'))],
        ['INVALID_ARGUMENT', /must resolve to a JWT/, async () => ({ token: 'x' })],
      ];
      for (const [code, cause, assertion] of refusals) {
        const error = await failureOf(join(assertion));
        expect([error.code, cause.test(error.message)], error.message).to.eql([code, true]);
      }

      let asked = 0;
      const getIdentityAssertion = () => (asked++, jwt({ sub: 'alice' }));
      const alice = await restart(await join(getIdentityAssertion));
      await client('alice', { linkCode: await alice.devices.createLinkCode(), getIdentityAssertion });
      expect(asked).to.equal(1);
      expect(await codeOf(client('alice', { getIdentityAssertion }))).to.equal('ACCOUNT_EXISTS');
    }));

  it('[K7] revokes the old devices, their tokens, prekeys, link codes and mail when a name is registered anew', () =>
    withDevices(async ({ devices, device, link, record, settle }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      const laptop = await link(alice);
      const linkCode = await alice.devices.createLinkCode();
      await alice.stopRelaySubscription();
      await bob.send('alice', 'for the old identity');
      const states = record(laptop.connection$);

      const newAlice = await device('alice');
      await carol.send('alice', 'for the new one');
      await settle();

      expect(states.values.at(-1)).to.eql({ state: 'stopped', reason: 'revoked' });
      expect(await codeOf(alice.devices.list())).to.equal('DEVICE_REVOKED');
      expect(await codeOf(device('alice', { linkCode }))).to.equal('LINK_CODE_INVALID');
      expect([newAlice.bodies(), newAlice.faults]).to.eql([['for the new one'], []]);
      expect(await newAlice.devices.list()).to.have.length(1);
    }));
});
