import { expect } from 'chai';
import { SECOND_MS } from '../../../src/core/durations.js';
import { cleanUps } from '../support/server.js';
import { virtualRelay } from '../support/virtual-relay.js';
import { call, errorOf, postTo, refusalOf } from '../support/wire-client.js';

describe('Relay rates', () => {
  const later = cleanUps();
  const [HERE, THERE] = ['192.0.2.1', '192.0.2.2'];

  /** How many of 10 attempts pass. */
  async function passing(attempt) {
    let passed = 0;
    for (let count = 0; count < 10; count++) {
      await attempt(count).then(
        () => passed++,
        ({ code }) => expect(code).to.equal('RATE_LIMITED'),
      );
    }
    return passed;
  }

  it('limits an address, says how long to wait, and recovers at that pace', async () => {
    const relay = await virtualRelay(later, { limits: { addressRequestsPerMinute: 3 } });
    const ask = (address) => () => call(relay.from(address), 'connection');
    expect([await passing(ask(HERE)), await passing(ask(THERE))]).to.eql([3, 3]);
    const { status, retryable, headers } = await errorOf(ask(`::ffff:${HERE}`)());
    expect([status, retryable, headers['retry-after']]).to.eql([429, true, '20']);
    expect((await relay.core.handshake([], HERE)).refusal.status).to.equal(429);
    await relay.advance(20 * SECOND_MS);
    expect(await passing(ask(HERE))).to.equal(1);
    await relay.advance(40 * SECOND_MS);
    expect(await passing(ask(HERE))).to.equal(2);
  });

  it('counts an IPv6 /64 as one address', async () => {
    const relay = await virtualRelay(later, { limits: { addressRequestsPerMinute: 3 } });
    expect(await passing((n) => call(relay.from(`2001:db8::${n}:0:0:1`), 'connection'))).to.equal(3);
    expect(await passing((n) => call(relay.from(`2001:db8:1:${n}::1`), 'connection'))).to.equal(10);
  });

  it('exempts loopback, unless told not to', async () => {
    for (const [rateLimitLoopback, passed] of [
      [undefined, 10],
      [true, 3],
    ]) {
      const relay = await virtualRelay(later, { limits: { addressRequestsPerMinute: 3, rateLimitLoopback } });
      expect(await passing(() => relay.call('connection'))).to.equal(passed);
    }
  });

  it('limits the registrations and the sealed posts of an address', async () => {
    const relay = await virtualRelay(later, {
      limits: { addressRegistrationsPerMinute: 2, addressSealedPerMinute: 4 },
    });
    const bob = await relay.join('bob', { sealedFromAnyone: true });
    const transport = relay.from(HERE);
    expect(await passing((n) => Object.assign(relay.newDevice(`user${n}`), { transport }).register())).to.equal(2);
    expect(await passing(() => call(transport, 'sendSealed', { posts: [postTo(bob, 'x')] }))).to.equal(4);
    expect(await refusalOf(call(transport, 'sendShared'))).to.equal('429 RATE_LIMITED');
  });

  it('limits the requests and the claims of a device, wherever it calls from', async () => {
    const relay = await virtualRelay(later, { limits: { deviceRequestsPerMinute: 5, deviceClaimsPerMinute: 4 } });
    const [alice, bob] = [await relay.join('alice'), await relay.join('bob')];
    const claim = { accounts: [alice, bob].map(({ accountId }) => ({ accountId })), oneTime: true };
    expect(await passing((n) => call(relay.from(`192.0.2.${n}`), 'pull', {}, alice.token))).to.equal(5);
    expect(await passing((n) => call(relay.from(`192.0.2.${n}`), 'claimKeys', claim, bob.token))).to.equal(2);
  });
});
