import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { folderOf, isBuilt, RELEASES } from './releases.js';

/** One built version of the package, through its `exports` alone. */
async function load(name: string, root: string) {
  const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  const importEntry = (subpath: string, condition: 'node' | 'browser' = 'node') => {
    const target = manifest.exports[subpath];
    return import(pathToFileURL(join(root, target[condition] ?? target.default)).href);
  };
  return {
    name,
    root,
    manifest,
    importEntry,
    sdk: (await importEntry('.')) as typeof import('sealstream'),
    relay: (await importEntry('./relay')) as typeof import('sealstream/relay'),
    bridge: (await importEntry('./bridge')) as typeof import('sealstream/bridge'),
  };
}

export type Build = Awaited<ReturnType<typeof load>>;

export const current = await load('current', resolve('.'));

export const releases = await Promise.all(
  RELEASES.filter(({ commit }) => isBuilt(commit)).map(({ version, commit }) => load(version, folderOf(commit))),
);

/** Every way to give each role either the current build or one release, with at least one role on each. */
export function mixesOf<Role extends string>(...roles: Role[]) {
  return releases.flatMap((release) =>
    Array.from({ length: 2 ** roles.length - 2 }, (_, index) => {
      const isReleased = (place: number) => ((index + 1) >> place) % 2 === 1;
      const chosen = roles.map((role, place) => [role, isReleased(place) ? release : current] as const);
      return {
        ...(Object.fromEntries(chosen) as Record<Role, Build>),
        title: chosen.map(([role, { name }]) => `${role} ${name}`).join(', '),
      };
    }),
  );
}
