import { expect } from 'chai';
import { DAY_MS, HOUR_MS } from '../../../src/core/durations.js';
import { routes } from '../../../src/wire/routes.js';
import { virtualRelay } from '../support/virtual-relay.js';
import { call, refusalOf } from '../support/wire-client.js';

describe('Relay credentials', () => {
  const cleanUp: (() => unknown)[] = [];
  const later = (step) => cleanUp.unshift(step);
  let relay, alice, removed, tokens;

  before(async () => {
    relay = await virtualRelay(later);
    alice = await relay.join('alice');
    const expired = alice.token;
    await relay.advance(HOUR_MS - 1);
    await alice.pull();
    await relay.advance(1);
    removed = await (await alice.signIn()).link();
    await alice.call('removeDevice', { deviceId: removed.deviceId });
    const another = await virtualRelay(later);
    await another.advance(HOUR_MS);
    tokens = {
      missing: undefined,
      expired,
      foreign: (await another.join('alice')).token,
      altered: removed.token.replace('.2.', '.1.'),
      challenge: (await relay.call('challenge')).challenge,
    };
  });
  after(async () => {
    for (const step of cleanUp) await step();
  });

  for (const [name, { path, access }] of Object.entries(routes)) {
    if (access !== 'device') continue;
    it(`${path} refuses a missing, expired, foreign, altered or revoked token before it reads the body`, async () => {
      const unread = (method, path, _, token) => {
        const headers = token ? { authorization: `Bearer ${token}` } : {};
        return relay.core.handle({ method, path, headers, address: '::1', readBody: () => expect.fail('read') });
      };
      for (const [kind, token] of Object.entries<any>(tokens)) {
        expect(await refusalOf(call(unread, name, {}, token)), kind).to.equal('401 UNAUTHORIZED');
      }
      expect(await refusalOf(call(unread, name, {}, removed.token))).to.equal('403 DEVICE_REVOKED');
    });
  }

  it('the socket refuses them too, and tells a removed device so by its close code', async () => {
    for (const [kind, token] of Object.entries(tokens)) {
      expect((await relay.connect({ token })).refusal?.status, kind).to.equal(401);
    }
    expect((await relay.connect(removed)).closeCode).to.equal(4403);
  });

  it('/v1/auth/token refuses the key of a stranger or a removed device, and a wrong proof', async () => {
    const stranger = Object.assign(relay.newDevice('alice'), { deviceId: 1 });
    expect(await refusalOf(stranger.signIn())).to.equal('401 UNAUTHORIZED');
    expect(await refusalOf(stranger.signIn({ deviceKey: alice.deviceKey }))).to.equal('401 UNAUTHORIZED');
    expect(await refusalOf(alice.signIn(await alice.prove('register')))).to.equal('401 UNAUTHORIZED');
    expect(await refusalOf(removed.signIn())).to.equal('403 DEVICE_REVOKED');
  });

  it('a token that was issued under a clock far ahead is no good afterwards', async () => {
    relay.clock.skewMs = 365 * DAY_MS;
    const bob = await relay.join('bob');
    relay.clock.skewMs = 0;
    expect(await refusalOf(bob.pull())).to.equal('401 UNAUTHORIZED');
  });
});
