import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { httpTransport } from './server.js';

export function spawnCli(later, args, env = {}) {
  const child = spawn(process.execPath, ['dist/cli.js', ...args], {
    env: { ...process.env, ...env },
  });
  const exited = Promise.all([once(child, 'close'), text(child.stderr)]).then(([[code], stderr]) => ({ code, stderr }));
  const kill = (signal: NodeJS.Signals = 'SIGKILL') => (child.kill(signal), exited);
  later(kill);
  return { stdout: child.stdout.resume(), exited, kill };
}

/** `sealstream relay` in a process of its own, on a free port. */
export async function spawnRelay(later, args, env = {}) {
  const cli = spawnCli(later, ['relay', '--port', '0', ...args], env);
  const failed = cli.exited.then(({ stderr }) => Promise.reject(new Error(stderr)));
  const [line] = await Promise.race([once(cli.stdout, 'data'), failed]);
  const url = String(line).trim();
  return { ...cli, url, transport: httpTransport(url) };
}
