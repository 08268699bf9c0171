import { readdirSync, rmSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { dts } from 'rollup-plugin-dts';
import esbuild from 'rollup-plugin-esbuild';
import { selfContained } from './scripts/self-contained.js';

const entries = readdirSync('src/entries')
  .map((file) => file.replace(/\.ts$/, ''))
  .filter((name) => name !== 'worker');
const inputOf = (names) => Object.fromEntries(names.map((name) => [name, `src/entries/${name}.ts`]));
const external = (id) => !id.startsWith('.') && !id.startsWith('src/') && !isAbsolute(id);

// A `-node` entry swaps in Node's I/O behind the types of its sibling, and the two scripts have no types.
const typedEntries = entries.filter((name) => !['cli', 'crypto-thread'].includes(name) && !name.endsWith('-node'));

rmSync('dist', { recursive: true, force: true });

export default [
  {
    input: inputOf(entries),
    external,
    plugins: [esbuild({ target: 'es2022' }), selfContained()],
    output: { dir: 'dist', chunkFileNames: 'chunks/[name]-[hash].js', hoistTransitiveImports: false },
  },
  {
    input: inputOf(typedEntries),
    external,
    plugins: [dts()],
    treeshake: { moduleSideEffects: false },
    output: { dir: 'dist', chunkFileNames: 'chunks/[name]-[hash].d.ts', hoistTransitiveImports: false },
  },
];
