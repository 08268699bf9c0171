import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { firstValueFrom, take, toArray } from 'rxjs';
import { createClient, memoryStore } from 'sealstream';
import { quiet, serve, temporaryFolder } from '../relay/support/server.js';

const CLI = [process.execPath, 'dist/cli.js'];

/** Escape sequences, a C1 control, a carriage return, a bidi override and a line separator. */
export const HOSTILE = '\x1b[2J\x1b]0;owned\x07\x9b31m\r\x7f\u202eevil\u2066\u2028';
export const ACTIVE = /[^\P{Cc}\n]|[\u202e\u2066\u2028]/u;

export const next = (client, count) => firstValueFrom(client.consume().pipe(take(count), toArray())) as Promise<any[]>;
export const bodies = (messages) => messages.map(({ body }) => body);
export const jsonLines = (text) =>
  text
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));

export function launch(later, [command, ...args], env) {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('SEALSTREAM_'));
  const child = spawn(command, args, { env: { ...Object.fromEntries(inherited), ...env } });
  const printed = { stdout: '', stderr: '' };
  child.stdin.on('error', () => {});
  for (const name of ['stdout', 'stderr'])
    child[name].setEncoding('utf8').on('data', (text) => (printed[name] += text));
  const exited = once(child, 'close').then(([code]) => ({ code, ...printed }));
  later(() => (child.kill('SIGKILL'), exited));

  async function shown(pattern, name = 'stdout') {
    while (!pattern.test(printed[name])) {
      const hasEnded = await Promise.race([once(child[name], 'data').then(() => false), exited]);
      if (hasEnded && !pattern.test(printed[name]))
        throw new Error(`Ended with no ${pattern}: ${JSON.stringify(printed)}`);
    }
  }
  return { child, exited, shown };
}

/** Stands between the commands and their Relay, so that a test can cut the way. */
async function cable(later, relayUrl) {
  const sockets = new Set<any>();
  let isCut = false;
  const server = createServer((near) => {
    if (isCut) return void near.destroy();
    const far = connect(Number(new URL(relayUrl).port), '127.0.0.1');
    for (const socket of [near, far]) sockets.add(socket.on('error', () => {}));
    near.pipe(far).pipe(near);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const cut = () => ((isCut = true), sockets.forEach((socket) => socket.destroy()));
  later(() => (cut(), server.close()));
  return { url: `http://127.0.0.1:${(server.address() as any).port}`, cut, mend: () => (isCut = false) };
}

/** A Relay, a home folder in which the commands run as `me`, and a `peer` in this process. */
export async function setting(later, relayOptions = {}, peerOptions = {}) {
  const relay = await serve(later, relayOptions);
  const [home, link] = [temporaryFolder(later), await cable(later, relay.url)];
  const env = { HOME: home, XDG_DATA_HOME: home, SEALSTREAM_RELAY_URL: link.url, SEALSTREAM_ACCOUNT: 'me' };

  async function client(account, options = {}) {
    const made = await createClient({ relayUrl: relay.url, account, store: memoryStore(), logger: quiet, ...options });
    later(() => made.close());
    return made;
  }
  const start = (args, more = {}) => launch(later, [...CLI, ...args] as any, { ...env, ...more });
  function run(args, { input = '' as string | Uint8Array, ...more } = {}) {
    const { child, exited } = start(args, more);
    child.stdin.end(input);
    return exited;
  }
  const shell = (line) => launch(later, ['sh', '-c', line.replace(/sealstream(?= )/, CLI.join(' '))], env);
  const drain = async () => jsonLines((await run(['receive', '--drain'])).stdout);
  return { home, link, client, start, run, shell, drain, peer: await client('peer', peerOptions) };
}

/** A shell line that runs `line` on a terminal of 80 by 24, which script(1) provides. */
export function inTerminal(line) {
  const sized = `'stty cols 80 rows 24; export TERM=xterm; exec ${line}'`;
  return process.platform === 'linux'
    ? `exec script -qec ${sized} /dev/null`
    : `exec script -q /dev/null sh -c ${sized}`;
}
