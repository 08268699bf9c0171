import { execFile } from 'node:child_process';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { promisify } from 'node:util';
import { expect } from 'chai';
import { threadPool } from '../../src/crypto/offload/threads.js';
import { moduleOf, SCRIPT, SELF, unsealing, untilReady } from './threads.js';

async function all(results) {
  const gathered: unknown[] = [];
  for await (const result of results) gathered.push(result);
  return gathered;
}

describe('crypto threads', () => {
  it('give nothing until one is ready, and then a result for each item, in order', async () => {
    const offload = threadPool(() => SCRIPT);
    expect(await all(offload('unseal', SELF, unsealing(25)))).to.eql([]);
    await untilReady(offload);
    const task = unsealing(25);
    task.items[3].envelope = 'AAAA';
    const serials = (await all(offload('unseal', SELF, task))).map((opened: any) => opened?.serial);
    expect(serials).to.eql(task.items.map((_, index) => (index === 3 ? undefined : index)));
  });

  it('start for no small task, and leave to the caller what they have no room for', async () => {
    let starts = 0;
    const offload = threadPool(() => (starts++, SCRIPT));
    expect([await all(offload('unseal', SELF, unsealing(15))), starts]).to.eql([[], 0]);
    await untilReady(offload);
    const lengths = await Promise.all(
      Array.from({ length: 10 }, async () => (await all(offload('unseal', SELF, unsealing(16)))).length),
    );
    expect(lengths.slice(0, 2)).to.eql([16, 16]);
    expect(lengths.slice(4)).to.eql([0, 0, 0, 0, 0, 0]);
    expect(starts).to.be.at.most(2);
  });

  it('are not tried again where their script is missing', async () => {
    let starts = 0;
    const offload = threadPool(() => (starts++, new URL('missing.js', import.meta.url)));
    const exited = new Promise((resolve) => process.once('worker', (worker) => worker.once('exit', resolve)));
    expect(await all(offload('unseal', SELF, unsealing(16)))).to.eql([]);
    await exited;
    await nextTurn();
    expect([await all(offload('unseal', SELF, unsealing(16))), starts]).to.eql([[], 1]);
  });

  it('end the results of a thread that dies, and those of the task that waited behind it', async () => {
    const dying = moduleOf(`import { parentPort } from 'node:worker_threads';
      parentPort.on('message', ({ port }) => (port.postMessage(['first']), process.exit(1))).postMessage('ready');`);
    const offload = threadPool(() => dying);
    const ready = new Promise((resolve) => process.once('worker', (worker) => worker.once('message', resolve)));
    await all(offload('unseal', SELF, unsealing(16)));
    await ready;
    const tasks = [offload('unseal', SELF, unsealing(16)), offload('unseal', SELF, unsealing(16))];
    expect(await Promise.all(tasks.map(all))).to.eql([['first'], []]);
  });

  for (const [mode, what] of [
    ['finish', '[T11] keep a process alive for a task, and no longer'],
    ['exit', 'let a process exit in the middle of a task'],
  ]) {
    it(what, async () => {
      const args = ['--import=tsx', 'spec/crypto/threads-process.ts', mode];
      const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { timeout: 25_000 });
      expect([stdout, stderr]).to.eql([mode === 'finish' ? '2000\n' : '', '']);
    });
  }
});
