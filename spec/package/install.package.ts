import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect } from 'chai';
import { readPage } from '../../scripts/docs-check/markdown.js';
import { followRecipes } from './recipes.js';
import { attempt, manifest, run, scratchFolder, snapshot } from './support.js';

const tool = (name) => resolve('node_modules/.bin', name);
const pinned = (name) => `${name}@${manifest.devDependencies[name]}`;

describe('the package', function () {
  this.timeout(900_000);
  const folder = scratchFolder();
  const source = join(folder, 'source');
  const tarball = join(folder, `${manifest.name}-${manifest.version}.tgz`);

  before(async () => {
    await snapshot(source);
    await run(source, 'npm', 'pack', '--pack-destination', folder);
  });

  it('satisfies publint', () => run(folder, tool('publint'), 'run', tarball, '--strict'));
  it('satisfies arethetypeswrong', () => run(folder, tool('attw'), tarball, '--profile', 'esm-only'));

  const origins = { 'npm pack': tarball, 'a git URL': `git+${pathToFileURL(source)}` };
  for (const [origin, specifier] of Object.entries(origins)) {
    describe(`installed from ${origin}`, () => {
      const project = join(folder, origin);
      const bin = join(project, 'node_modules/.bin/sealstream');
      const install = (...names) =>
        run(project, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', ...names);

      before(async () => {
        mkdirSync(project);
        writeFileSync(join(project, 'package.json'), '{ "type": "module", "private": true }');
        await install(specifier);
        cpSync('spec/package/consumer', project, { recursive: true });
      });

      it("runs the README's example", async () => {
        const example = readPage('README.md').blocks.find(({ language }) => language === 'js');
        writeFileSync(join(project, 'example.js'), example.text);
        expect((await run(project, 'node', 'example.js')).split('\n')).to.include('alice: Hello, Bob');
      });

      it('carries a message with the bin alone', async () => {
        const relay = spawn(bin, ['relay', '--port', '0', '--log-level', 'silent'], { cwd: project });
        const closed = once(relay, 'close');
        try {
          const [url] = await Promise.race([once(relay.stdout, 'data'), closed]);
          const as = (name, ...args) =>
            run(project, bin, ...args, '--account', name, '--store', `${name}.db`, '--relay-url', String(url).trim());
          await as('bob', 'receive', '--drain');
          await as('alice', 'send', 'bob', 'Hello');
          expect(JSON.parse(await as('bob', 'receive', '--drain')).body).to.equal('Hello');
        } finally {
          relay.kill();
          await closed;
        }
      });

      it('finds its threads for a backlog, and exits by itself', async () => {
        expect(await run(project, 'node', 'backlog.js')).to.match(/^400 messages, with a thread$/m);
      });

      it('runs the harness under node:test', async () => {
        const { stdout } = await attempt(project, 'node', '--test', '--test-reporter=tap', 'under-node-test.js');
        expect(stdout).to.match(/^ok 1 - a right marble/m);
        expect(stdout).to.match(/^not ok 2 - a wrong marble/m);
      });

      describe('beside the tools of a user', () => {
        before(() => install(...['mocha', 'typescript', '@types/node', '@angular/core'].map(pinned)));

        it('runs the harness under mocha', async () => {
          const options = ['--reporter', 'json', '--timeout', '60000'];
          const { stdout } = await attempt(project, 'node_modules/.bin/mocha', ...options, 'under-mocha.js');
          const { passes, failures } = JSON.parse(stdout);
          const titles = [passes, failures].map((tests) => tests.map(({ title }) => title));
          expect(titles).to.eql([['a right marble'], ['a wrong marble']]);
        });

        it('type-checks a strict consumer of every entry, with the library checked too', async () => {
          const consumer = readFileSync(join(project, 'every-entry.ts'), 'utf8');
          for (const subpath of Object.keys(manifest.exports).filter((key) => key !== './package.json')) {
            expect(consumer).to.include(`from 'sealstream${subpath.slice(1)}'`);
          }
          await run(project, 'node_modules/.bin/tsc');
        });

        // Both origins install the same files.
        if (specifier === tarball) {
          describe('by the recipes of the manual', () => {
            before(() => install('jest@30'));
            followRecipes(project);
          });
        }
      });
    });
  }
});
