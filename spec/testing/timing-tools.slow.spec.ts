import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { expect } from 'chai';

const marble = (id, at) => `
  import { inVirtualTime } from ${JSON.stringify(resolve('src/entries/testing.ts'))};
  it('[${id}] pulls <soon>', () => inVirtualTime(({ cold, expectObservable }) => expectObservable(cold('${at} p')).toBe('${at} p')));`;

describe('the tools for timing rules', () => {
  let project;
  const read = (path) => readFileSync(join(project, path), 'utf8');
  const write = (path, text) => {
    mkdirSync(dirname(join(project, path)), { recursive: true });
    writeFileSync(join(project, path), text);
  };
  const run = (script, ...flags) => {
    const { status, stdout, stderr } = spawnSync(process.execPath, ['--import=tsx', resolve(script), ...flags], {
      cwd: project,
      encoding: 'utf8',
    });
    return { status, output: stdout + stderr };
  };

  beforeEach(() => {
    project = mkdtempSync(join(tmpdir(), 'sealstream-tools-'));
    symlinkSync(resolve('node_modules'), join(project, 'node_modules'));
    write('package.json', '{ "type": "module" }');
    write('.mocharc.json', '{ "node-option": ["import=tsx"] }');
  });
  afterEach(() => rmSync(project, { recursive: true }));

  it('docs:timing draws what a test asserts, and --check finds each kind of drift', () => {
    const timing = (...flags) => run('scripts/timing/main.ts', ...flags);
    write('docs/timing.md', '### A1 Pulls\n\nSoon.\n');
    write('marbles/a.spec.ts', marble('A1', '2s'));
    expect(timing().status).to.equal(0);
    expect(read('docs/timing/A1.svg')).to.include('>+2s<').and.include('pulls &#60;soon&#62;');
    expect(read('docs/timing.md')).to.include('(timing/A1.svg)');
    expect(timing('--check').status).to.equal(0);

    write('marbles/a.spec.ts', marble('A1', '3s'));
    write('marbles/b.spec.ts', marble('B1', '1s'));
    write('docs/timing.md', '### A1 Pulls\n\nSoon.\n\n### A2 Acks\n\nLater.\n');
    write('docs/timing/C1.svg', '');
    const { status, output } = timing('--check');
    expect(status).to.equal(1);
    for (const drift of [
      'A1.svg is stale',
      'C1.svg is stale',
      'timing.md is stale',
      'A2 has no marble',
      'B1 has a marble, but no entry',
    ]) {
      expect(output).to.include(drift);
    }
    expect(read('docs/timing/A1.svg')).to.include('>+2s<');
  });

  it('mutate names the limit that no test pins, and leaves the source alone', () => {
    const limits = 'export const PINNED_MS = 2 * 1000;\nexport const LOOSE = 0.5;\n';
    write('src/mailbox/limits.ts', limits);
    write(
      'marbles/a.spec.ts',
      `import { PINNED_MS } from '../src/mailbox/limits.js';\nit('waits 2 s', () => { if (PINNED_MS !== 2000) throw new Error(); });`,
    );
    expect(run('scripts/mutate.ts')).to.eql({
      status: 1,
      output: 'caught    mailbox PINNED_MS: waits 2 s\nSURVIVED  mailbox LOOSE\n1 caught, 1 survived\n',
    });
    expect(run('scripts/mutate.ts', 'PINNED').status).to.equal(0);
    expect(read('src/mailbox/limits.ts')).to.equal(limits);
  });
});
