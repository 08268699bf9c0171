import { spawnSync } from 'node:child_process';
import { expect } from 'chai';

describe('a virtual world', () => {
  it('works under node:test, and lets the process end', () => {
    const file = new URL('under-node-test.js', import.meta.url).pathname;
    const { stdout } = spawnSync(process.execPath, ['--test', '--test-reporter=tap', file], {
      encoding: 'utf8',
      timeout: 100_000,
    });
    expect(stdout.match(/^ *(not )?ok \d+ - .*/gm).map((line) => line.trim())).to.eql([
      'ok 1 - a wait of 1 s',
      'ok 2 - a wait of 2 s',
      'not ok 3 - a wrong marble',
      'not ok 1 - concurrent worlds',
    ]);
  });
});
