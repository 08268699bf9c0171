import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

const CLI = fileURLToPath(new URL('../dist/cli.js', import.meta.url));
const children = new Set();
process.on('exit', () => children.forEach((child) => child.kill('SIGKILL')));

/** Gives `work` an empty folder on the real disk. */
export async function inFolder(work) {
  const folder = mkdtempSync(join(tmpdir(), 'sealstream-bench-'));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Starts a server, and waits for the line of `stream` that says where it listens. */
export async function startServer(command, args, stream, pattern) {
  const child = spawn(command, args, {
    stdio: ['ignore', 'stdout', 'stderr'].map((name) => (name === stream ? 'pipe' : 'ignore')),
  });
  children.add(child);
  const address = await new Promise((resolve, reject) => {
    createInterface(child[stream]).on('line', (line) => pattern.test(line) && resolve(pattern.exec(line)[1]));
    child.on('error', reject).on('exit', () => reject(new Error(`${command} ended before it listened`)));
  });
  async function stop() {
    child.kill();
    await once(child, 'exit');
    children.delete(child);
  }
  return { address, stop, pid: child.pid };
}

export async function startRelayProcess(database, port = 0, flags = []) {
  const args = [CLI, 'relay', '--port', `${port}`, '--database', database, ...flags];
  const { address, ...server } = await startServer(process.execPath, args, 'stdout', /(http:\/\/\S+)/);
  return { url: address, ...server };
}

/** Gives `work` a Relay in a process of its own, on an SQLite file in `folder`. */
export async function withRelay(folder, work, flags) {
  const relay = await startRelayProcess(join(folder, 'relay.db'), 0, flags);
  try {
    return await work(relay.url);
  } finally {
    await relay.stop();
  }
}
