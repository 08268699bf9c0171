import { randomInt } from 'node:crypto';
import { Option, program } from 'commander';
import { type Level, LEVELS, simulate } from './simulate.js';
import { whole } from './whole.js';

const options = program
  .name('npm run simulate --')
  .description('Runs seeded storms of faults against the production code, and checks every invariant.')
  .addOption(new Option('--level <level>', 'one level only').choices(LEVELS))
  .option('--seed <n>', 'the first seed; alone, the only one (default: random)', whole)
  .option('--count <n>', 'how many seeds at each level', whole)
  .option('--seconds <n>', 'how long to run, in all (default: 60, unless a seed or a count is given)', whole)
  .option('--trace', 'print all that happens')
  .parse()
  .opts();

const levels: readonly Level[] = options.level ? [options.level] : LEVELS;
const first = options.seed ?? randomInt(2 ** 31);
const seconds = options.seconds ?? (options.count === undefined && options.seed === undefined ? 60 : Infinity);
const count = options.count ?? (seconds === Infinity ? 1 : Infinity);

for (const level of levels) {
  const startedAt = performance.now();
  const elapsed = () => (performance.now() - startedAt) / 1000;
  const total = { seeds: 0, failed: 0, handled: 0, faultInjected: 0 };
  for (let seed = first; total.seeds < count && elapsed() < seconds / levels.length; seed++, total.seeds++) {
    const { history, breaches } = await simulate(level, seed).catch((error) => ({
      history: [],
      breaches: [{ invariant: 'the run itself', text: error.stack }],
    }));
    for (const { at, device, type, ...rest } of history) {
      if (type in total) total[type]++;
      if (options.trace) console.log(at, device, type, JSON.stringify(rest));
    }
    if (breaches.length === 0) continue;
    total.failed++;
    process.exitCode = 1;
    console.log(`Failed. To replay it: npm run simulate -- --level ${level} --seed ${seed} --trace`);
    for (const { invariant, text } of breaches) console.log(`  ${invariant}: ${text}`);
  }
  console.log(
    `${level}: ${total.failed} of ${total.seeds} seeds failed, from seed ${first}, in ${Math.round(elapsed())} s.`,
    level === 'history'
      ? `${total.faultInjected} faults were injected.`
      : `${total.handled} messages were handled under ${total.faultInjected} faults.`,
  );
}
