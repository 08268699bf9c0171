import { execFile } from 'node:child_process';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { promisify } from 'node:util';
import { expect } from 'chai';
import { ciphertextsOf, moduleOf, numbers, threaded } from './threads.js';

const nextWorker = (event) => new Promise((resolve) => process.once('worker', (worker) => worker.once(event, resolve)));

describe('the engine on threads', () => {
  it('works here until a thread is ready, and then there, with the same results in order', async () => {
    const { decrypt, untilReady, counts } = threaded();
    const ciphertexts = await ciphertextsOf(25);
    ciphertexts[3] = { type: 3, bytes: new Uint8Array(3) };
    const expected = numbers(25).map((number) => (number === 3 ? 'ill-formed' : number));
    expect([await decrypt(ciphertexts), counts.here]).to.eql([expected, 25]);
    await untilReady();
    expect([await decrypt(ciphertexts), counts.here]).to.eql([expected, 0]);
  });

  it('starts no thread for a small batch, and two at most', async () => {
    const { decrypt, untilReady, counts } = threaded();
    expect([await decrypt(await ciphertextsOf(15)), counts.starts]).to.eql([numbers(15), 0]);
    await untilReady();
    const ciphertexts = await ciphertextsOf(16);
    expect(await Promise.all(numbers(10).map(() => decrypt(ciphertexts)))).to.eql(numbers(10).map(() => numbers(16)));
    expect(counts.starts).to.be.at.most(2);
  });

  it('takes the small calls of one tick for one batch', async () => {
    const { decrypt, untilReady, counts } = threaded();
    await untilReady();
    const ciphertexts = await ciphertextsOf(2);
    expect(await Promise.all(numbers(8).map(() => decrypt(ciphertexts)))).to.eql(numbers(8).map(() => [0, 1]));
    expect(counts.here).to.equal(0);
  });

  it('does not try again where the script is missing', async () => {
    const { decrypt, counts } = threaded(new URL('missing.js', import.meta.url));
    const [ciphertexts, exited] = [await ciphertextsOf(16), nextWorker('exit')];
    expect(await decrypt(ciphertexts)).to.eql(numbers(16));
    await exited;
    await nextTurn();
    expect([await decrypt(ciphertexts), counts.starts]).to.eql([numbers(16), 1]);
  });

  it('does the work of a thread that dies, and the work that waited behind it', async () => {
    const { decrypt, counts } = threaded(
      moduleOf(`import { parentPort } from 'node:worker_threads';
        parentPort.on('message', () => process.exit(1)).postMessage('ready');`),
    );
    const [ciphertexts, ready] = [await ciphertextsOf(16), nextWorker('message')];
    await decrypt(ciphertexts);
    await ready;
    expect(await Promise.all([decrypt(ciphertexts), decrypt(ciphertexts)])).to.eql([numbers(16), numbers(16)]);
    expect(counts.here).to.equal(48);
  });

  for (const [mode, what] of [
    ['finish', '[T11] keeps a process alive for a batch, and no longer'],
    ['exit', 'lets a process exit in the middle of a batch'],
  ]) {
    it(what, async () => {
      const args = ['--import=tsx', 'spec/platform/threads-process.ts', mode];
      const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { timeout: 60_000 });
      expect([stdout, stderr]).to.eql([mode === 'finish' ? '1500 0\n' : '', '']);
    });
  }
});
