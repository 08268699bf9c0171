import { existsSync, readFileSync } from 'node:fs';
import ts from 'typescript';

export const manifest = JSON.parse(readFileSync('package.json', 'utf8'));

/** Each public entry: the name under which it is imported, and its built types. */
export const entries = Object.entries(manifest.exports)
  .filter(([, target]) => target.types)
  .map(([subpath, { types }]) => ({ name: manifest.name + subpath.slice(1), types }));

/** A user's strict settings. With no `paths`, the package's name resolves through its own `exports` to dist/. */
export const compilerOptions = {
  target: ts.ScriptTarget.ES2022,
  lib: ['lib.es2023.d.ts', 'lib.dom.d.ts'],
  module: ts.ModuleKind.NodeNext,
  strict: true,
  skipLibCheck: true,
  noEmit: true,
  types: ['node'],
};

export function requireBuild() {
  if (entries.every(({ types }) => existsSync(types))) return;
  console.error('dist/ is missing or incomplete. Run: npm run build');
  process.exit(1);
}

export function finish(problems, success) {
  problems.forEach((problem) => console.error(problem));
  if (problems.length > 0) process.exitCode = 1;
  else console.log(success);
}
