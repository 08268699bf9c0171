import { fork } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, rmSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { median } from './measure.js';
import { inFolder, startRelayProcess } from './processes.js';

const MIB = 2 ** 20;

/** Runs a process of transfer-process.js, whose exports `ask` calls. */
function startPeer() {
  const child = fork(new URL('transfer-process.js', import.meta.url));
  const waiting = new Map();
  child.on('message', ({ name, result }) => waiting.get(name)(result));
  child.on('exit', (code) => code && process.exit(code));
  return {
    pid: child.pid,
    ask: (name, ...args) => new Promise((resolve) => (waiting.set(name, resolve), child.send({ name, args }))),
    stop: () => (child.kill(), once(child, 'exit')),
  };
}

const statusMib = (pid, field) =>
  Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;

export async function randomFile(path, mib) {
  const block = randomBytes(MIB);
  await writeFile(path, Array(mib).fill(block), { flush: true });
  return path;
}

/** MiB a second of one request between two processes: a file, through AES-GCM and HTTP, into a synced file. */
export const pipeRate = (source, mib) =>
  inFolder(async (folder) => {
    const [from, to] = [startPeer(), startPeer()];
    const port = await to.ask('listenForPipe', join(folder, 'piped'));
    const seconds = await from.ask('pipeTo', port, source);
    await Promise.all([from.stop(), to.stop()]);
    return mib / seconds;
  });

/** Alice sends Bob a file twice: alone, for the rates, and then with text beside it. Each of the three is a process. */
export const transfer = (source, mib) =>
  inFolder(async (folder) => {
    const relay = await startRelayProcess(join(folder, 'relay.db'), 0, ['--attachment-bytes', '4GiB']);
    const [alice, bob] = [startPeer(), startPeer()];
    await Promise.all([alice.ask('open', relay.url, folder, 'alice'), bob.ask('open', relay.url, folder, 'bob')]);
    const copy = join(folder, 'copy');
    async function latencyDuring(work) {
      await bob.ask('takeLatencies');
      const chatting = alice.ask('chat');
      await work();
      await alice.ask('stopChat');
      await chatting;
      return median(await bob.ask('takeLatencies'));
    }
    await latencyDuring(() => bob.ask('hear', 700));
    const idleMs = await latencyDuring(() => bob.ask('hear', 300));

    const pids = [alice.pid, bob.pid, relay.pid];
    const before = pids.map((pid) => statusMib(pid, 'VmRSS'));
    const up = mib / (await alice.ask('upload', source));
    const down = mib / (await bob.ask('download', copy));
    const grownMib = pids.map((pid, index) => statusMib(pid, 'VmHWM') - before[index]);
    if (!(await bob.ask('areEqual', source, copy))) throw new Error('The file did not arrive whole');
    rmSync(copy);

    const busyMs = [
      await latencyDuring(() => alice.ask('upload', source)),
      await latencyDuring(() => bob.ask('download', copy)),
    ];
    await Promise.all([alice.stop(), bob.stop(), relay.stop()]);
    return { up, down, grownMib, idleMs, busyMs };
  });
