import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect } from 'chai';
import { firstValueFrom, lastValueFrom, Subscription } from 'rxjs';
import { TestScheduler } from 'rxjs/testing';
import { nodeNetwork } from '../../src/platform/node/network.js';
import { closing, mockRelays } from '../transport/loopback.js';

const post = (url: string, sealed = false) => ({ method: 'POST', url, headers: {}, body: '{}', sealed }) as const;

describe('nodeNetwork', () => {
  const mockRelay = mockRelays();

  it('reuses connections, but never between sealed requests and others', async () => {
    const { url } = await mockRelay((request, response) => response.end(String(request.socket.remotePort)));
    const network = nodeNetwork();
    const ports = { true: new Set(), false: new Set() };
    for (let n = 0; n < 20; n++) {
      const sealed = n % 2 === 0;
      ports[`${sealed}`].add((await firstValueFrom(network.request(post(url, sealed)))).body);
    }

    expect([...ports.true].filter((port) => ports.false.has(port))).to.deep.equal([]);
    expect(ports.true.size + ports.false.size).to.be.at.most(4);
  });

  it('on release, lets a running request finish, drops the connections, and opens new ones later', async () => {
    const network = nodeNetwork();
    const { url, connections } = await mockRelay((_request, response) => {
      network.release();
      response.setHeader('keep-alive', 'timeout=600').end('done');
    });

    expect((await firstValueFrom(network.request(post(url)))).body).to.equal('done');
    await closing(connections[0]);
    expect((await firstValueFrom(network.request(post(url)))).body).to.equal('done');
  });

  it('tells the status and the Retry-After of a refused handshake', async () => {
    const verifyClient = (_info, answer) => answer(false, 429, 'Later', { 'Retry-After': '9' });
    const { url } = await mockRelay(undefined, { verifyClient });

    expect(await lastValueFrom(nodeNetwork().connect(url, []))).to.include({ status: 429, retryAfter: '9' });
  });

  it('gives a dropped socket 250 ms to hand over what it has buffered', async () => {
    const { url, sockets } = await mockRelay();
    sockets.on('connection', (socket) => socket.on('error', () => undefined).pause());
    const running = new Subscription();
    const { send }: any = await new Promise((resolve) =>
      running.add(nodeNetwork().connect(url, []).subscribe(resolve)),
    );
    send('x'.repeat(32 * 1024 * 1024));
    const scheduler = new TestScheduler(() => undefined);
    scheduler.run(() => running.unsubscribe());

    expect(scheduler.now()).to.equal(250);
    const [peer] = sockets.clients;
    peer.resume();
    expect(await closing(peer)).to.equal(1006);
  });

  it('keeps no process alive with an idle connection, or with a dropped socket whose peer has stopped reading', async () => {
    const { url, server, sockets } = await mockRelay((_request, response) => response.end());
    server.keepAliveTimeout = 600_000;
    sockets.on('connection', (_socket, request) => request.socket.pause());
    const script = `
      import { firstValueFrom } from 'rxjs';
      import { nodeNetwork } from './src/platform/node/network.ts';
      const network = nodeNetwork();
      await firstValueFrom(network.request(${JSON.stringify(post(url))}));
      await firstValueFrom(network.connect('${url}', []));
      setTimeout(() => process.exit(1), 10_000).unref();`;
    const child = spawn(process.execPath, ['--import=tsx', '--input-type=module', '-e', script], { stdio: 'inherit' });

    expect(await once(child, 'exit')).to.deep.equal([0, null]);
  });
});
