import { expect } from 'chai';
import fc from 'fast-check';
import { parseWithin } from '../../src/wire/json.js';

describe('JSON from the network', () => {
  const nested = (depth, inside = '') => '['.repeat(depth) + inside + ']'.repeat(depth);
  const problemWith = (text) => parseWithin(text, 1000).problem;

  it('[F22] is taken at each limit, and refused just past it', () => {
    const [zeros, keyed] = [
      (count) => JSON.stringify(Array(count).fill(0)),
      (length) => `{"${'k'.repeat(length)}" :1}`,
    ];
    expect([nested(32), zeros(1000), keyed(1024), `["${'v'.repeat(9999)}",{"k":1}]`].map(problemWith)).to.eql(
      Array(4).fill(undefined),
    );
    expect([nested(33), zeros(1001), keyed(1025), '{"open'].map(problemWith)).to.eql([
      'is nested more than 32 deep',
      'has more than 1000 values',
      'has a key of more than 1024 characters',
      'is not JSON',
    ]);
  });

  it('[F22] counts nothing inside a string, and no string hides what follows it', () => {
    const tricky = fc.string({ unit: fc.constantFrom('"', '\\', '[', '{', ']', ',', ':', 'a', '😀'), maxLength: 80 });
    fc.assert(
      fc.property(tricky, (text) => {
        const string = JSON.stringify(text);
        expect(parseWithin(nested(32, string), 32).json).to.eql(JSON.parse(nested(32, string)));
        expect(problemWith(`[${string},${nested(32)}]`)).to.equal('is nested more than 32 deep');
      }),
      { seed: 22, numRuns: 500 },
    );
  });
});
