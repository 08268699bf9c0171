import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

/** Every release that the current build must work with. Add a line for each new one. */
export const RELEASES = [{ version: '0.1.0', commit: 'cfe9f212721e4c949dc03e910e565e71b0774714' }];

export const folderOf = (commit: string) => resolve('.released', commit);

/** Written last, so that an interrupted build is made again. */
const markerOf = (commit: string) => join(folderOf(commit), '.built');

export const isBuilt = (commit: string) => existsSync(markerOf(commit));

/** False in a shallow clone, in a source archive, and where git is not installed. */
export const isInHistory = (commit: string) => spawnSync('git', ['cat-file', '-e', `${commit}^{tree}`]).status === 0;

/** Builds a commit with the dependencies of its own lock file, since today's may differ. */
export function build(commit: string) {
  const cwd = folderOf(commit);
  rmSync(cwd, { recursive: true, force: true });
  mkdirSync(cwd, { recursive: true });
  execFileSync('git', ['archive', '--output', join(cwd, 'source.tar'), commit], { stdio: 'inherit' });
  execFileSync('tar', ['-xf', 'source.tar'], { cwd, stdio: 'inherit' });
  // The package's `prepare` script builds it, also when the npm that started us was told to ignore scripts.
  const flags = ['--ignore-scripts=false', '--include=dev', '--prefer-offline', '--no-audit', '--no-fund'];
  execFileSync('npm', ['ci', ...flags], { cwd, stdio: 'inherit' });
  writeFileSync(markerOf(commit), '');
}
