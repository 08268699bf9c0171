// Runs the Relay's suites on a throwaway PostgreSQL cluster. Arguments replace the list of suites.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';

const SUITES = ['spec/relay/core/*.spec.ts', 'spec/**/*.pg.ts'];
const PROGRAMS = ['initdb', 'pg_ctl', 'pg_dump', 'pg_restore'];
const DEBIAN_HOME = '/usr/lib/postgresql';

function findBinaries() {
  const versions = existsSync(DEBIAN_HOME) ? readdirSync(DEBIAN_HOME).sort((a, b) => b - a) : [];
  const folders = [...process.env.PATH.split(delimiter), ...versions.map((name) => join(DEBIAN_HOME, name, 'bin'))];
  const found = folders.find((folder) => PROGRAMS.every((name) => existsSync(join(folder, name))));
  if (found) return found;
  console.error('PostgreSQL was not found. Install it (apt-get install postgresql), or put initdb on the PATH.');
  process.exit(1);
}

/** PostgreSQL refuses to run as root. */
function findOwner() {
  const idOf = (flag) => Number(execFileSync('id', [flag, 'nobody']));
  return process.getuid?.() === 0 ? { uid: idOf('-u'), gid: idOf('-g') } : {};
}

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

const [binaries, owner, port] = [findBinaries(), findOwner(), await freePort()];
const folder = mkdtempSync(join(tmpdir(), 'sealstream-postgres-'));
if (owner.uid) chownSync(folder, owner.uid, owner.gid);

const data = join(folder, 'data');
const options = { ...owner, cwd: folder, stdio: ['ignore', 'ignore', 'inherit'] };
const serverFlags = `-p ${port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=`;
const control = [join(binaries, 'pg_ctl'), ['-D', data, '-l', join(folder, 'log'), '-o', serverFlags, '--wait']];
const pgCtl = (...args) => execFileSync(control[0], [...control[1], ...args], options);

try {
  execFileSync(
    join(binaries, 'initdb'),
    ['-D', data, '-U', 'relay', '-A', 'trust', '--no-locale', '--no-sync'],
    options,
  );
  pgCtl('start');
  const env = {
    ...process.env,
    TEST_POSTGRES_URL: `postgres://relay@127.0.0.1:${port}`,
    // With this, a test stops and starts the cluster.
    TEST_POSTGRES_CONTROL: JSON.stringify([...control, options]),
  };
  const suites = process.argv.length > 2 ? process.argv.slice(2) : SUITES;
  const mocha = spawn(process.execPath, ['node_modules/mocha/bin/mocha.js', ...suites], { env, stdio: 'inherit' });
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => mocha.kill('SIGINT'));
  process.exitCode = (await once(mocha, 'exit'))[0] ?? 1;
} finally {
  if (existsSync(join(data, 'postmaster.pid'))) pgCtl('--mode=immediate', 'stop');
  rmSync(folder, { recursive: true, force: true });
}
