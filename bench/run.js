// npm run bench -- [--rounds 5] [--only identified,sealed,mailbox,browser,attachments,browserAttachments,history,historyDrain,latency,backlog] [--chart docs/images/performance.svg]
import { writeFileSync } from 'node:fs';
import { cpus, totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import { chart } from './chart.js';
import { median } from './measure.js';
import { inFolder } from './processes.js';
import { ROUNDS } from './rounds.js';

const row = (work, short, baseline, unit, must, aim) => ({ work, short, baseline, unit, must, aim });
const ROWS = {
  drain: row('Drain 20,000 identified messages', 'Drain, identified', 'floor decrypt', '/s', 0.85, 1.2),
  sealed: row('Drain 20,000 sealed messages', 'Drain, sealed', 'floor sealed decrypt', '/s', 1.2, 1.6),
  send: row('20,000 `send()` calls, 500 outstanding', 'send()', 'floor encrypt', '/s', 0.7, 1),
  socket: row('Mailbox layer: drain 100,000 over the socket', 'Mailbox drain, socket', 'JetStream drain', '/s', 1, 1.5),
  pull: row('The same over HTTP pull alone', 'Mailbox drain, pull', 'JetStream drain', '/s', 0.6, 0.9),
  posts: row('Relay: accepted posts, in bursts of 100', 'Relay, accepted posts', 'JetStream publish', '/s', 1.4, 2),
  mailboxCpu: row('Mailbox layer: processor time per message', '', 'bare `ws` loop', ' µs', 2, 1.3),
  latency: row('One message on an idle link', '', 'floor ping-pong + one publish', ' ms', 4, 2.5),
  stall: row('Longest stall of the event loop, identified drain', '', 'budget', ' ms', 1, 0.32),
  sealedStall: row('The same in a sealed drain', '', 'budget', ' ms', 1, 0.32),
  backlogTime: row('Time per message, backlog of 100,000', '', 'with 10,000', ' µs', 1.15, 1),
  backlogHeap: row("Client's peak heap, backlog of 100,000", '', 'with 10,000', ' MiB', 1.25, 1),
  list: row('List 1,000 conversations of 1,000,000 messages', '', 'with 100,000', ' ms', 2, 2),
  page: row('A page of 50 of them', '', 'with 100,000', ' ms', 2, 2),
  search: row('Search them for a rare word', '', 'with 100,000', ' ms', 2, 2),
  listTime: row('That list', '', 'budget', ' ms', 1, 1),
  pageTime: row('That page', '', 'budget', ' ms', 1, 1),
  historyDrain: row(
    'Drain 20,000 texts into a history, with a timeline open',
    'Drain, with history',
    'without',
    '/s',
    0.7,
    0.7,
  ),
  upload: row('Send a file of 1 GiB', '', 'pipe', ' MiB/s', 0.4, 0.8),
  download: row('Download it into a synced file', '', 'pipe', ' MiB/s', 0.4, 0.8),
  senderMemory: row("Growth of the sender's resident memory", '', 'budget', ' MiB', 1, 1),
  recipientMemory: row("Growth of the recipient's", '', 'budget', ' MiB', 1, 1),
  relayMemory: row("Growth of the Relay's", '', 'budget', ' MiB', 1, 1),
  textInUpload: row('One message while its sender sends that file', '', 'idle', ' ms', 3, 3),
  textInDownload: row('One message while its recipient downloads it', '', 'idle', ' ms', 3, 3),
  browserDrain: row(
    'Chromium: drain 5,000 identified messages',
    'Chromium, identified',
    'Node client',
    '/s',
    0.25,
    0.6,
  ),
  browserSealed: row('Chromium: drain 5,000 sealed messages', 'Chromium, sealed', 'Node client', '/s', 0.25, 0.6),
  browserUpload: row('Chromium: send a file of 100 MiB', '', 'pipe', ' MiB/s', 0.05, 0.2),
  browserDownload: row('Chromium: download it into a file', '', 'pipe', ' MiB/s', 0.05, 0.2),
  transferTask: row('Chromium: longest task meanwhile, if over 50 ms', '', 'budget', ' ms', 1, 1),
  firstVisit: row('Chromium: ready on a first visit', '', 'budget', ' ms', 1, 1),
  laterVisit: row('Chromium: ready on a later visit', '', 'budget', ' ms', 1, 1),
  longestTask: row("Chromium: longest task on the page's thread, if over 50 ms", '', 'budget', ' ms', 1, 1),
  pageSize: row('Script in the page, gzipped, with RxJS', '', 'budget', ' KB', 1, 1),
  workerSize: row('Worker, gzipped', '', 'budget', ' KB', 1, 1),
};

const options = { rounds: { type: 'string', default: '5' }, only: { type: 'string' }, chart: { type: 'string' } };
const { values: flags } = parseArgs({ options });
const names = flags.only?.split(',') ?? Object.keys(ROUNDS);
if (!names.every((name) => name in ROUNDS)) throw new Error(`--only takes: ${Object.keys(ROUNDS).join(', ')}`);

const samples = {};
await inFolder(async (scratch) => {
  for (const name of names) {
    for (let round = 1; round <= Number(flags.rounds); round++) {
      const measured = await ROUNDS[name](scratch);
      for (const [id, pair] of Object.entries(measured)) (samples[id] ??= []).push(pair);
      console.error(
        `${name} ${round}: ${JSON.stringify(measured, (_, value) => (typeof value === 'number' ? Number(value.toPrecision(4)) : value))}`,
      );
    }
  }
});

const shown = (value) => Number(value.toPrecision(3)).toLocaleString('en-US');
const results = Object.entries(ROWS)
  .filter(([id]) => samples[id])
  .map(([id, described]) => {
    const ratios = samples[id].map(([ours, baseline]) => ours / baseline);
    const [ours, base] = [0, 1].map((side) => median(samples[id].map((pair) => pair[side])));
    const ratio = median(ratios);
    const reaches = (target) => (described.unit.endsWith('/s') ? ratio >= target : ratio <= target);
    return {
      ...described,
      ours,
      base,
      ratio,
      ratios,
      met: reaches(described.aim) ? 'aim' : reaches(described.must) ? 'must' : 'neither',
    };
  });

console.log(
  `\n${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}\n`,
);
console.log(
  '| Work | Sealstream | Baseline | Ratio (range) | Must | Aim | Met |\n| --- | --- | --- | --- | --- | --- | --- |',
);
for (const { work, baseline, unit, ours, base, ratio, ratios, must, aim, met } of results) {
  const range = `${Math.min(...ratios).toFixed(2)}–${Math.max(...ratios).toFixed(2)}`;
  console.log(
    `| ${work} | ${shown(ours)}${unit} | ${shown(base)}${unit}, ${baseline} | **${ratio.toFixed(2)}** (${range}) | ${must} | ${aim} | ${met} |`,
  );
}
if (flags.chart) writeFileSync(flags.chart, chart(results.filter(({ unit }) => unit === '/s')));
process.exitCode = results.some(({ met }) => met === 'neither') ? 1 : 0;
