import { expect } from 'chai';
import { build } from 'esbuild';

describe('the core of the client', () => {
  it('bundles for a browser with no polyfill, and no native module', async () => {
    // esbuild refuses a module of Node when it builds for browsers.
    const { outputFiles, metafile } = await build({
      entryPoints: ['src/client/open-client.ts'],
      ...{ platform: 'browser', format: 'esm', bundle: true, minify: true, metafile: true, write: false },
    } as const);

    expect(Object.keys(metafile.inputs).filter((path) => /libsignal|sqlcipher|undici|\/ws\//.test(path))).to.eql([]);
    expect(outputFiles[0].text).to.not.match(/\bprocess\.\w|\bsetImmediate\b|\b__dirname\b/);
  });
});
