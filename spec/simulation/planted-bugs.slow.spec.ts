import { expect } from 'chai';
import { CHECKERS } from './checkers.js';
import { PLANTED_BUGS } from './planted-bugs.js';
import { simulate } from './simulate.js';

const SEEDS_TRIED = 100;

describe("The simulation's checkers", () => {
  it('each have a planted bug', () => {
    expect(PLANTED_BUGS.map(({ caughtBy }) => caughtBy)).to.have.members(Object.keys(CHECKERS));
  });

  for (const { caughtBy, levels, what, bug } of PLANTED_BUGS) {
    for (const level of levels) {
      it(`${caughtBy} bites at level ${level} when ${what}`, async () => {
        const bites = async (seed, planted) =>
          (await simulate(level, seed, planted)).breaches.some(({ invariant }) => invariant === caughtBy);
        let seed = 1;
        while (!(await bites(seed, bug))) expect(++seed, 'seeds tried').to.be.at.most(SEEDS_TRIED);
        expect(await bites(seed, {}), `seed ${seed} without the bug`).to.be.false;
      });
    }
  }
});
