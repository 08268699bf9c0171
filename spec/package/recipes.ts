import { copyFileSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect } from 'chai';
import { readPage } from '../../scripts/docs-check/markdown.js';
import { attempt, run } from './support.js';

const PAGE = 'docs/installing.md';
const page = readFileSync(PAGE, 'utf8');
const commandWith = (word) =>
  readPage(PAGE)
    .blocks.find(({ language, text }) => language === 'sh' && text.includes(word))
    .text.split(' ');
const tool = (name) => resolve('node_modules/.bin', name);

/** The recipes of the manual, in a project that has the package, Jest and Node's types installed. */
export function followRecipes(project: string) {
  it('has native code for the platforms that the manual names, and needs the glibc that it names', () => {
    const minors = ['libsignal-client', 'sqlcipher'].flatMap((name) => {
      const prebuilds = join(project, 'node_modules/@signalapp', name, 'prebuilds');
      const targets = ['darwin', 'linux', 'win32'].flatMap((system) => [`${system}-arm64`, `${system}-x64`]);
      expect(readdirSync(prebuilds)).to.have.members(targets);
      return (readdirSync(prebuilds, { recursive: true }) as string[])
        .filter((file) => /^linux.*\.node$/.test(file))
        .flatMap((file) =>
          readFileSync(join(prebuilds, file), 'latin1')
            .match(/(?<=GLIBC_2\.)\d+/g)
            .map(Number),
        );
    });
    expect(page).to.include(`glibc 2.${Math.max(...minors)} or later`);
  });

  it('runs in a bundled app, threads included', async () => {
    copyFileSync(join(project, 'backlog.js'), join(project, 'app.js'));
    await run(project, tool('esbuild'), ...commandWith('esbuild').slice(2));
    expect(await run(project, 'node', 'out/app.mjs')).to.match(/^400 messages, with a thread$/m);
  });

  it('compiles under each `module` of the manual, and runs as CommonJS', async () => {
    const settings = new Set([...page.matchAll(/\| `"module": "(\w+)"`/g)].map(([, name]) => name));
    expect([...settings]).to.eql(['nodenext', 'preserve']);
    const options = ['--strict', '--skipLibCheck', '--target', 'es2022', '--types', 'node', 'common.cts'];
    for (const name of settings) await run(project, tool('tsc'), '--module', name, '--outDir', name, ...options);
    expect(await run(project, 'node', 'nodenext/common.cjs')).to.equal('loaded by function\n');
  });

  it('runs the harness under Jest', async () => {
    const [node, ...args] = commandWith('jest');
    const { stdout } = await attempt(project, node, ...args, '--json', 'under-jest');
    const [{ assertionResults }] = JSON.parse(stdout).testResults;
    expect(assertionResults.map(({ title, status }) => `${title} ${status}`)).to.eql([
      'a right marble passed',
      'a wrong marble failed',
    ]);
  });
}
