import { expect } from 'chai';
import { inWorld } from 'sealstream/testing';
import { expectLevel } from './heap.js';

describe('The heap of a client and its Relay', () => {
  it('[B4] is level across 10,000 reconnects', () =>
    inWorld({ random: () => 0.01 }, async ({ client, offline, advance }) => {
      const bob = await client('bob');
      let connects = 0;
      bob.connection$.subscribe(({ state }) => state === 'connected' && connects++);
      await advance('1s');

      async function round() {
        const backOnline = offline(bob);
        backOnline();
        await advance('1s');
      }
      await expectLevel('10,000 reconnects', { warmUps: 1000, rounds: 10_000, round });
      expect(connects).to.equal(1 + 11_000);
    }));
});
