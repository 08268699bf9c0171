import { expect } from 'chai';
import { of } from 'rxjs';
import { systemRuntime } from '../../src/core/runtime.js';
import { requireFeature } from '../../src/transport/features.js';
import { hostedRelay } from '../../src/transport/hosted-relay.js';

describe('requireFeature', () => {
  const call = { signal: new AbortController().signal };
  const outcome = (relay) =>
    requireFeature(relay, 'deliver-within', call).then(
      () => 'offered',
      ({ code }) => code,
    );

  it('goes by the lookup of a hosted Relay, which it shares with other calls', async () => {
    let lookups = 0;
    const hosted = (features) => {
      const request = () => (lookups++, of({ status: 200, body: JSON.stringify({ protocolVersion: 1, features }) }));
      return hostedRelay('https://relay.test', { request } as any, systemRuntime, {} as any).calls;
    };
    const later = hosted(['from-a-later-release', 'deliver-within']);
    expect([await outcome(later), await outcome(later), lookups]).to.eql(['offered', 'offered', 1]);
    expect(await outcome(hosted(undefined))).to.equal('UNSUPPORTED');
    expect(await outcome(hosted('deliver-within'))).to.equal('INVALID_RESPONSE');
  });

  it('goes by what a custom relay declares', async () => {
    const relays = [{}, { features: async () => [] }, { features: async () => ['deliver-within'] }];
    expect(await Promise.all(relays.map(outcome))).to.eql(['UNSUPPORTED', 'UNSUPPORTED', 'offered']);
  });
});
