import { expect } from 'chai';
import { fuzz } from './support/fuzzer.js';

describe('damaged input', () => {
  it("[E1] gets libsignal's verdict from every parser", async () => {
    let parsers = 0;
    for await (const { target, inputs, accepted, differences } of fuzz('every commit', 20_000)) {
      expect(differences.slice(0, 3), target).to.eql([]);
      expect(accepted, target).to.be.within(1, inputs - 1);
      parsers++;
    }
    expect(parsers).to.equal(20);
  });
});
