import { expect } from 'chai';
import { type Level, LEVELS, simulate } from './simulate.js';

/** Every seed that has ever failed, by what it found. A change to the simulation's own draws gives seeds new meanings. */
const ONCE_FAILED: [Level, string, number[]][] = [
  ['mailbox', 'frames that two overlapping suspends put out of order', [1193, 1756]],
  ['mailbox', 'a request for each deferred message that completed in an outage', [892]],
  ['full', 'a loss where a resend was only waiting for its session repair', [543]],
  ['full', "an early acknowledgment where a former member's message was refused", [607]],
  ['full', 'a damaged inbox row that was acknowledged in silence', [118]],
  ['full', 'a damaged row of deferred mail that was never acknowledged', [1850]],
  ['full', "a handler's timer that outlived stop()", [123, 135, 143, 144, 179]],
  ['full', 'a repeated send that never settled', [101, 126, 142, 151, 178, 180, 184, 206, 210, 211, 214, 218]],
  ['full', 'a loss where a retry request was damaged, and its device had not given up yet', [62]],
  ['history', 'a state that missed an own device which had not been heard from yet', [5, 9]],
  ['history', 'an update that missed a device which had just been linked', [31, 39]],
  ['history', 'an update that was given up in silence', [1094]],
];

describe('The simulation', () => {
  for (const [level, what, seeds] of ONCE_FAILED) {
    it(`no longer finds ${what}`, async () => {
      for (const seed of seeds) expect((await simulate(level, seed)).breaches, `seed ${seed}`).to.deep.equal([]);
    });
  }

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
