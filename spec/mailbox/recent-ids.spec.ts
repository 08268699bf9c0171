import { expect } from 'chai';
import { recentIds } from '../../src/mailbox/recent-ids.js';
import { seededRandom } from '../../src/testing/random.js';

describe('the recent ids of a mailbox', () => {
  for (const [order, repeats] of [
    ['rise', 0.002],
    ['come in any order', 0.7],
  ] as const) {
    it(`[B4] are exactly the last 50 new ones, where ids ${order}`, () => {
      const [random, recent] = [seededRandom(1, order), recentIds(50)];
      const idOf = (number: number) => String(10_000 + number);
      let expected: string[] = [];
      for (let step = 0; step < 5000; step++) {
        const id = idOf(random() < repeats ? step - Math.floor(random() * 100) : step);
        recent.add([id]);
        if (!expected.includes(id)) expected = [...expected, id].slice(-50);
        if (step % 333 > 0) continue;
        const candidates = Array.from({ length: 600 }, (_, index) => idOf(step + 10 - index));
        expect(candidates.filter(recent.has)).to.have.members(expected);
      }
    });
  }
});
