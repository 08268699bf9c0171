import { execFile } from 'node:child_process';
import { cpSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const EXAMPLE = 'examples/angular-chat';
const SOURCES = ['src', 'package.json', 'tsconfig.json', 'rollup.config.js', 'scripts', EXAMPLE];
const PRODUCTS = ['node_modules', 'dist', '.data'];

const scratch = mkdtempSync(join(tmpdir(), 'sealstream-browser-'));
process.once('exit', () => rmSync(scratch, { recursive: true, force: true }));

export const scratchFolder = () => mkdtempSync(join(scratch, 'folder-'));

async function build() {
  const root = scratchFolder();
  const filter = (path: string) => !PRODUCTS.includes(basename(path));
  for (const path of SOURCES) cpSync(join(ROOT, path), join(root, path), { recursive: true, filter });
  symlinkSync(join(ROOT, 'node_modules'), join(root, 'node_modules'));

  const cwd = join(root, EXAMPLE);
  await promisify(execFile)('npm', ['ci', '--prefer-offline', '--no-audit'], { cwd });
  // From here on, nothing may be found in the repository's own packages.
  rmSync(join(root, 'node_modules'));
  await promisify(execFile)('npm', ['run', 'build'], { cwd }).catch((error) => {
    throw new Error(`The example does not build:\n${error.stdout}${error.stderr}`);
  });
  return cwd;
}

let built: Promise<string> | undefined;

/** The folder of a copy of the example, installed against the packed package and built for production. */
export const builtExample = () => (built ??= build());
