import { expect } from 'chai';
import type { Ciphertext } from '../../src/engine/engine.js';
import { both, ENGINES } from './support/both.js';
import { seeded } from './support/chance.js';
import { Device, introduce, NOW } from './support/device.js';

interface Network {
  readonly steps: number;
  /** In percent. */
  readonly loss: number;
  readonly reordering: number;
  readonly duplication: number;
  readonly restarts: number;
}

/** Each step is taken by both engines from the same record. It gives the post-quantum states and epochs it reached. */
async function converse(seed: number, network: Network): Promise<{ states: Set<string>; epoch: number; read: number }> {
  const chance = seeded(seed);
  const happens = (percent: number): boolean => chance.below(1000) < percent * 10;
  const [first, second] = seed % 2 ? [ENGINES.libsignal, undefined] : [undefined, ENGINES.libsignal];
  const devices = introduce(new Device(chance, first), new Device(chance, second));
  const inFlight = new Map(devices.map((device) => [device, [] as { text: string; ciphertext: Ciphertext }[]]));
  const read = new Set<string>();
  const reached = { states: new Set<string>(), epoch: 0 };
  // Both start at once.
  for (const device of devices) await device.start(happens(50));

  for (let step = 0; step < network.steps; step++) {
    const device = chance.pick(devices);
    if (happens(network.restarts)) device.record = await both('archiveSession', device.record!);
    if ((await both('sendsTo', device.record!, NOW)) === undefined) await device.start(happens(50));

    if (happens(50)) {
      const texts = Array.from({ length: 1 + chance.below(4) }, (_, i) => `${step}.${i}`.padEnd(chance.below(50)));
      const sent = (await device.sendAll(texts)).map((ciphertext, i) => ({ text: texts[i]!, ciphertext }));
      inFlight.get(device.peer)!.push(...sent.filter(() => !happens(network.loss)));
    } else {
      const waiting = inFlight.get(device)!;
      const batch = waiting.filter(() => !happens(network.reordering));
      inFlight.set(
        device,
        waiting.filter((message) => !batch.includes(message) || happens(network.duplication)),
      );
      const results = await device.receive(...batch.map(({ ciphertext }) => ciphertext));
      batch.forEach(({ text }, i) => {
        expect(results[i]).to.equal(read.has(text) ? 'failed' : text);
        read.add(text);
      });
    }
    const { kind, value } = device.spqr.exchange.state;
    reached.states.add(kind);
    reached.epoch = Math.max(reached.epoch, value.core.epoch);
  }
  return { ...reached, read: read.size };
}

describe('seeded conversations on both engines', () => {
  it('[E1] agree on every byte, in all 11 states of the post-quantum ratchet and several epochs', async () => {
    const states = new Set<string>();
    for (const seed of [1, 2]) {
      const reached = await converse(seed, { steps: 700, loss: 15, reordering: 25, duplication: 10, restarts: 0 });
      expect(reached.epoch).to.be.at.least(4);
      reached.states.forEach((state) => states.add(state));
    }
    expect([...states]).to.have.length(11);
  });

  it('[E1] agree on every byte while sessions are ended and started again', async () => {
    for (const seed of [3, 4]) {
      const { read } = await converse(seed, { steps: 150, loss: 10, reordering: 30, duplication: 15, restarts: 6 });
      expect(read).to.be.above(100);
    }
  });
});
