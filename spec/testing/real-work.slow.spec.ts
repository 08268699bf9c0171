import { execFile } from 'node:child_process';
import { pbkdf2 } from 'node:crypto';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer as createHttpServer } from 'node:http';
import { connect, createServer } from 'node:net';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import { Worker } from 'node:worker_threads';
import { gzip } from 'node:zlib';
import { expect } from 'chai';
import { concatMap, map, timer } from 'rxjs';
import { inVirtualTime } from 'sealstream/testing';
import { failureOf } from './failure-of.js';

const SLOW_MS = 60;

/** The work starts at 1 s, and must end then too. */
const holdsTheClock = (work) =>
  inVirtualTime((tools) => {
    const done$ = timer(1000).pipe(
      concatMap(() => work(tools)),
      map(() => 'a'),
    );
    tools.expectObservable(done$).toBe('1s (a|)');
  });

describe('real work in virtual time', () => {
  let database, web, pooled;
  const query = (socket, text) => (socket.write(text), once(socket, 'data'));
  const listening = (server) => once(server.listen(0, '127.0.0.1'), 'listening').then(() => server);

  // The servers start outside any run, so that only the sockets tell the harness of them.
  before(async () => {
    const answer = (socket) => (text) => String(text) === 'hang' || setTimeout(SLOW_MS).then(() => socket.write('ok'));
    database = await listening(createServer((socket) => socket.on('data', answer(socket))));
    web = await listening(createHttpServer((_, response) => setTimeout(SLOW_MS).then(() => response.end('ok'))));
    pooled = connect(database.address().port, '127.0.0.1');
    await once(pooled, 'connect');
  });

  after(() => {
    pooled.destroy();
    database.close();
    web.close();
    web.closeAllConnections();
  });

  const works = {
    'a file': () => readFile(new URL(import.meta.url)),
    'a crypto job': () => promisify(pbkdf2)('secret', 'salt', 50_000, 32, 'sha256'),
    compression: () => promisify(gzip)(Buffer.alloc(8_000_000)),
    'a short real timer': () => setTimeout(SLOW_MS),
    'a chain of immediates': async () => {
      for (let turn = 0; turn < 100; turn++) await setImmediate();
    },
    'a child process': () => promisify(execFile)(process.execPath, ['-e', `setTimeout(() => {}, ${SLOW_MS})`]),
    'queries on a connection from before the test': () => query(pooled, 'a').then(() => query(pooled, 'b')),
    'a new connection': async () => {
      const socket = connect(database.address().port, '127.0.0.1');
      await query(socket, 'a');
      socket.destroy();
    },
    'fetch, twice': async () => {
      for (const path of ['a', 'b']) await (await fetch(`http://127.0.0.1:${web.address().port}/${path}`)).text();
    },
    'a worker given to hold()': ({ hold }) => hold(once(new Worker('', { eval: true, execArgv: [] }), 'exit')),
  };
  for (const [name, work] of Object.entries(works)) it(`waits for ${name}`, () => holdsTheClock(work));

  it('goes on past a peer that never answers', () =>
    inVirtualTime({ ioTimeout: 50 }, async ({ advance, now }) => {
      pooled.write('hang');
      await advance('1m');
      expect(now()).to.equal(60_000);
    }));

  it('goes on past a long real timer', async () => {
    const abort = new AbortController();
    const slept = await inVirtualTime(({ advance }) =>
      Promise.race([setTimeout(30_000, 'real', abort), advance('1m').then(() => 'virtual')]),
    );
    abort.abort();
    expect(slept).to.equal('virtual');
  });

  it('fails when held work never ends', async () => {
    const run = inVirtualTime({ ioTimeout: 10 }, ({ hold }) => hold(new Promise(() => {})));
    expect(await failureOf(run)).to.include('a promise given to hold()');
  });
});
