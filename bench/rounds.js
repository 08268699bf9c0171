// Each round measures a baseline and then Sealstream, and gives `[ours, baseline]` for each of its rows.
import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { pipeRate, randomFile, transfer } from './attachments.js';
import { drainInChromium, transferInChromium } from './browser.js';
import { drain, fill, latencyMs, watchedDrain } from './clients.js';
import { queryTimes, sentence } from './history.js';
import { identifiedFloor, pingPongFloorMs, sealedFloor } from './floor.js';
import { jetStreamPublishMs, jetStreamRates } from './jetstream.js';
import { mailboxRates } from './mailbox.js';
import { inFolder, withRelay } from './processes.js';

const MESSAGES = 20_000;
const BACKLOG = 100_000;
const SMALL_BACKLOG = 10_000;
const BROWSER_MESSAGES = 5000;
const HISTORY = 1_000_000;
const SMALL_HISTORY = 100_000;
const STALL_MS = 50;
const FILE_MIB = 1024;
const BROWSER_FILE_MIB = 100;

const onNewRelay = (work) => inFolder((folder) => withRelay(folder, (url) => work(url, folder)));

const sendAndDrain = (sealed, count = MESSAGES) =>
  onNewRelay(async (url, folder) => ({
    send: await fill(url, folder, count, sealed),
    ...(await drain(url, folder, count, sealed)),
  }));

/** The backlog is made once, and each round drains a copy of it. */
async function drainBacklog(scratch, count) {
  const original = join(scratch, `backlog-${count}`);
  if (!existsSync(original)) {
    mkdirSync(original);
    await withRelay(original, (url) => fill(url, original, count, false));
  }
  return inFolder((folder) => {
    cpSync(original, folder, { recursive: true, filter: (path) => !path.includes('alice') });
    const script = fileURLToPath(new URL('drain-process.js', import.meta.url));
    return withRelay(folder, async (url) =>
      JSON.parse(
        (await promisify(execFile)(process.execPath, ['--expose-gc', script, url, folder, `${count}`])).stdout,
      ),
    );
  });
}

export const ROUNDS = {
  async identified() {
    const floor = await identifiedFloor(MESSAGES);
    const ours = await sendAndDrain(false);
    return {
      drain: [ours.perSecond, floor.decrypt],
      send: [ours.send, floor.encrypt],
      stall: [ours.stallMs, STALL_MS],
    };
  },
  async sealed() {
    const floor = await sealedFloor(5000);
    const ours = await sendAndDrain(true);
    return { sealed: [ours.perSecond, floor], sealedStall: [ours.stallMs, STALL_MS] };
  },
  async mailbox() {
    const jetStream = await jetStreamRates(BACKLOG);
    const bare = await onNewRelay((postUrl) => mailboxRates({ postUrl }, BACKLOG, 'bare'));
    const socket = await onNewRelay((postUrl) => mailboxRates({ postUrl }, BACKLOG, 'socket'));
    const pull = await onNewRelay((postUrl) => mailboxRates({ postUrl }, BACKLOG, 'pull'));
    return {
      socket: [socket.drain, jetStream.drain],
      pull: [pull.drain, jetStream.drain],
      mailboxCpu: [socket.micros, bare.micros],
      posts: [socket.posts, jetStream.publish],
    };
  },
  async browser() {
    const [node, sealedNode] = [
      await sendAndDrain(false, BROWSER_MESSAGES),
      await sendAndDrain(true, BROWSER_MESSAGES),
    ];
    const [page, sealedPage] = [
      await drainInChromium(BROWSER_MESSAGES, false),
      await drainInChromium(BROWSER_MESSAGES, true),
    ];
    return {
      browserDrain: [page.perSecond, node.perSecond],
      browserSealed: [sealedPage.perSecond, sealedNode.perSecond],
      firstVisit: [page.firstVisitMs, 1500],
      laterVisit: [page.laterVisitMs, 500],
      longestTask: [Math.max(page.longestTaskMs, sealedPage.longestTaskMs), 50],
      pageSize: [page.pageKb, 40],
      workerSize: [page.workerKb, 850],
    };
  },
  async attachments(scratch) {
    const source = await randomFile(join(scratch, 'large'), FILE_MIB);
    const pipe = await pipeRate(source, FILE_MIB);
    const { up, down, grownMib, idleMs, busyMs } = await transfer(source, FILE_MIB);
    return {
      upload: [up, pipe],
      download: [down, pipe],
      senderMemory: [grownMib[0], 100],
      recipientMemory: [grownMib[1], 100],
      relayMemory: [grownMib[2], 100],
      textInUpload: [busyMs[0], idleMs],
      textInDownload: [busyMs[1], idleMs],
    };
  },

  async browserAttachments(scratch) {
    const source = await randomFile(join(scratch, 'medium'), BROWSER_FILE_MIB);
    const pipe = await pipeRate(source, BROWSER_FILE_MIB);
    const { upMs, downMs, longestTaskMs } = await transferInChromium(source);
    const rate = (ms) => (1000 * BROWSER_FILE_MIB) / ms;
    return {
      browserUpload: [rate(upMs), pipe],
      browserDownload: [rate(downMs), pipe],
      transferTask: [longestTaskMs, 50],
    };
  },

  async history(scratch) {
    const [small, large] = [await queryTimes(scratch, SMALL_HISTORY), await queryTimes(scratch, HISTORY)];
    return {
      list: [large.list, small.list],
      page: [large.page, small.page],
      search: [large.search, small.search],
      listTime: [large.list, 20],
      pageTime: [large.page, 20],
    };
  },

  async historyDrain() {
    const drainTexts = (history) =>
      onNewRelay(async (url, folder) => {
        await fill(url, folder, MESSAGES, false, sentence);
        return watchedDrain(url, folder, MESSAGES, history);
      });
    const baseline = await drainTexts(false);
    return { historyDrain: [await drainTexts(true), baseline] };
  },

  async latency() {
    const baseline = (await pingPongFloorMs(1000)) + (await jetStreamPublishMs(1000));
    return { latency: [await onNewRelay((url, folder) => latencyMs(url, folder, 300)), baseline] };
  },
  async backlog(scratch) {
    const [small, large] = [await drainBacklog(scratch, SMALL_BACKLOG), await drainBacklog(scratch, BACKLOG)];
    const mib = ({ peakHeap }) => peakHeap / 2 ** 20;
    return { backlogTime: [1e6 / large.perSecond, 1e6 / small.perSecond], backlogHeap: [mib(large), mib(small)] };
  },
};
