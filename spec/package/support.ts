import { execFile, spawn } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';

const COMMAND_DEADLINE_MS = 600_000;

export const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
export const INSTALL = ['install', '--no-audit', '--no-fund', '--prefer-offline', '--ignore-scripts'];
/** Exact, since the newest CLI may name a builder that is not published yet. */
export const ANGULAR_CLI = `@angular/cli@${manifest.devDependencies['@angular/core'].replace('^', '')}`;

/** As a user's shell would be: npm tells its scripts where our own project is, and puts our tools on their path. */
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(npm_(package|lifecycle|config_local_prefix)|SEALSTREAM_)/.test(name),
    ),
  ),
  PATH: process.env.PATH.split(delimiter)
    .filter((folder) => !folder.includes('node_modules'))
    .join(delimiter),
  NG_CLI_ANALYTICS: 'false',
};

export const start = (cwd, command, ...args) => spawn(command, args, { cwd, env });

export function attempt(cwd, command, ...args): Promise<{ code: unknown; stdout: string; stderr: string }> {
  return new Promise((done) =>
    execFile(command, args, { cwd, env, timeout: COMMAND_DEADLINE_MS }, (error, stdout, stderr) =>
      done({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    ),
  );
}

export async function run(cwd, command, ...args) {
  const { code, stdout, stderr } = await attempt(cwd, command, ...args);
  if (code !== 0) throw new Error(`${command} ${args.join(' ')} ended with ${code}\n${stdout}${stderr}`);
  return stdout;
}

/** A folder that lasts until the end of the enclosing suite. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'sealstream-package-'));
  after(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A git repository of the working tree as it is now, so that packing leaves our own dist/ alone. */
export async function snapshot(folder) {
  const files = await run('.', 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const file of files.split('\0').filter(existsSync)) cpSync(file, join(folder, file));
  const git = (...args) => run(folder, 'git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args);
  await git('init', '--quiet');
  await git('add', '--all');
  await git('commit', '--quiet', '--no-gpg-sign', '--message', 'Snapshot');
  symlinkSync(resolve('node_modules'), join(folder, 'node_modules'));
}

/** Leaves the package's tarball in `folder`. */
export async function packedInto(folder) {
  await snapshot(join(folder, 'source'));
  await run(join(folder, 'source'), 'npm', 'pack', '--pack-destination', folder);
}
