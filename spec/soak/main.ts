import { randomInt } from 'node:crypto';
import { program } from 'commander';
import { whole } from '../simulation/whole.js';
import { soak } from './soak.js';

const { messages, kills, seed } = program
  .name('npm run soak --')
  .description('Kills a Relay and six devices at random while mail flows, and checks that all of it arrives.')
  .option('--messages <n>', 'how many to send', whole, 50_000)
  .option('--kills <n>', 'how many SIGKILLs', whole, 200)
  .option(
    '--seed <n>',
    'picks the victims and the moments, though real timing never repeats',
    whole,
    randomInt(2 ** 31),
  )
  .parse()
  .opts();

for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

const startedAt = performance.now();
const progress = (line: string) => void (process.stderr.isTTY && process.stderr.write(`${line}\r`));
const result = await soak({ messages, kills, seed, progress });

console.log(`Seed ${seed}, ${Math.round((performance.now() - startedAt) / 1000)} s.`.padEnd(50));
console.log(
  `Kills: ${result.kills.relay} of the Relay, ${result.kills.send} of senders, ${result.kills.receive} of receivers.`,
);
console.log(
  `Of ${messages} messages, ${result.accepted} were accepted and ${result.handled} handled by every device that was owed them.`,
);
console.log(`Of ${result.handOffs} hand-offs, ${result.repeats} were repeats after a kill.`);
console.log(result.problems.join('\n') || 'None was lost or out of order, and none failed to decrypt.');
process.exitCode = result.problems.length > 0 ? 1 : 0;
