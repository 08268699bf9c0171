// Gives damaged inputs to the parsers of both engines, and fails if their verdicts differ.
//   npm run fuzz -- [--inputs 1000000] [--seed 1] [--only "part of a parser's name"]
import { parseArgs } from 'node:util';
import { fuzz } from './support/fuzzer.js';

const SHOWN_DIFFERENCES = 5;

const { values } = parseArgs({
  options: {
    inputs: { type: 'string', default: '1000000' },
    seed: { type: 'string', default: '1' },
    only: { type: 'string', default: '' },
  },
});

let total = 0;
for await (const { target, inputs, accepted, differences } of fuzz(values.seed, Number(values.inputs), values.only)) {
  total += inputs;
  console.log(`${target}: ${inputs} inputs, ${accepted} accepted, ${differences.length} differences`);
  const shortest = differences.toSorted((a, b) => a.length - b.length).slice(0, SHOWN_DIFFERENCES);
  for (const difference of shortest) console.log(difference);
  if (differences.length > 0) process.exitCode = 1;
}
console.log(`${total} inputs in all`);
if (total === 0) process.exitCode = 1;
