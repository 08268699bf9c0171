// Builds the files that a browser loads as they are: they import nothing, so they need no bundler and no asset rule.

import { readdirSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';

/** Base64 hides a file from a server's compression, so it is compressed first. */
const packedWasm = {
  name: 'packed-wasm',
  setup: ({ onLoad }) =>
    onLoad({ filter: /\.wasm$/ }, ({ path }) => ({
      contents: gzipSync(readFileSync(path), { level: 9 }),
      loader: 'base64',
    })),
};

function licencesOf(inputs) {
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  return [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
    const files = readdirSync(folder).filter((file) => /^licen[cs]e/i.test(file));
    return [`${name} ${version} (${license})`, ...files.map((file) => readFileSync(`${folder}/${file}`, 'utf8'))].join(
      '\n\n',
    );
  });
}

/** The content of each file, by its name. */
export async function bundleForBrowsers() {
  const { outputFiles, metafile } = await build({
    entryPoints: { worker: 'src/entries/worker.ts', 'browser-standalone': 'src/entries/browser.ts' },
    outdir: 'dist',
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2022',
    // SQLite names files beside its own, which we never load. An app's bundler would go looking for them.
    define: { 'import.meta.url': 'self.location.href' },
    banner: { js: '/*! Sealstream, AGPL-3.0-only. The licences of what it bundles are in bundled-licences.txt. */' },
    legalComments: 'none',
    plugins: [packedWasm],
    metafile: true,
    write: false,
  });
  return {
    ...Object.fromEntries(outputFiles.map(({ path, text }) => [basename(path), text])),
    'bundled-licences.txt': licencesOf(Object.keys(metafile.inputs)).join(`\n\n${'-'.repeat(80)}\n\n`),
  };
}

/** A Rollup plugin that adds them to the output. */
export const selfContained = () => ({
  name: 'self-contained',
  async generateBundle() {
    const files = { ...(await bundleForBrowsers()), 'worker.d.ts': 'export {};\n' };
    for (const [fileName, source] of Object.entries(files)) this.emitFile({ type: 'asset', fileName, source });
  },
});
