import { expect } from 'chai';
import { LEVELS, simulate } from './simulate.js';

describe('The simulation', () => {
  for (const level of LEVELS) {
    it(`replays a seed exactly at level ${level}`, async () => {
      // libsignal's randomness has no seed, nor have the ids that the Relay gives to ephemeral messages.
      const trace = async (seed) =>
        (await simulate(level, seed)).history
          .filter(({ type }) => type !== 'encrypted')
          .map((entry) => (entry.type.startsWith('ephemeral') ? { ...entry, relayId: '' } : entry));
      const first = await trace(1);
      expect(await trace(2)).not.to.deep.equal(first);
      expect(await trace(1)).to.deep.equal(first);
    });
  }
});
