import { once } from 'node:events';
import { expect } from 'chai';
import { filter, firstValueFrom, lastValueFrom, take, toArray } from 'rxjs';
import { connectClientOnSocket, exposeClientOnSocket } from 'sealstream/bridge';
import { WebSocket } from 'ws';
import { connectThrough } from '../../src/bridge/connect.js';
import { warningsOf } from '../store/warnings.js';
import { CHALLENGE, knock, proofOf } from './handshakes.js';
import { useRealClients } from './real-clients.js';
import { bodiesOf, failureOf } from './support.js';

const origin = 'http://localhost:4200';

describe('the bridge over a WebSocket', () => {
  const real = useRealClients();
  const listen = async (options = {}, client = real.bob) => {
    const host = await exposeClientOnSocket(client, { origins: [origin], ...options });
    real.later(host.close);
    return host;
  };
  const connect = async (address) => {
    const page = await connectClientOnSocket(address);
    real.later(page.close);
    return page;
  };

  it('warns once of an unknown option, by its name alone, and still listens', async () => {
    const misspelt = () => listen({ secert: 'sixteen characters' });
    expect(await warningsOf(() => Promise.all([misspelt(), misspelt(), listen({ port: 0 })]))).to.eql([
      'sealstream: exposeClientOnSocket ignores the unknown option "secert". Its options are: origins, secret, port',
    ]);
  });

  it('talks both ways, under a secret of any characters', async () => {
    const host = await listen({ secret: 'ünusual, but/long= enough' });
    const page = await connect({ ...host, origin });
    page.consume(({ body }) => page.send('alice', body)).subscribe();
    await real.alice.send('bob', Uint8Array.of(0, 255));
    expect([...(await firstValueFrom<any>(real.alice.consume())).body]).to.eql([0, 255]);
    expect(host.url).to.match(/^ws:\/\/127\.0\.0\.1:\d+$/);
  });

  it('gives nothing to a foreign origin, a rebound name, or a page with no challenge', async () => {
    const { url, secret } = await listen();
    const prove = (exchange) => proofOf(secret, 'page', exchange);
    const rebound = { host: `rebound.example:${new URL(url).port}` };

    expect(await knock(url, prove, { origin })).to.eql(['greeting', 'welcome']);
    for (const options of [
      {},
      { origin: 'null' },
      { origin: 'http://localhost:4201' },
      { origin: `${origin}.example` },
      { origin, headers: rebound },
    ]) {
      expect(await knock(url, prove, options)).to.eql([403]);
    }
    for (const protocols of [[], [CHALLENGE[0]], [CHALLENGE[0], `${CHALLENGE[1]}0`]]) {
      expect(await knock(`${url}/?secret=${secret}`, prove, { origin }, protocols)).to.eql([403]);
    }
    expect((await fetch(url.replace('ws', 'http'))).status).to.equal(403);
  });

  it('says why a first connection failed', async () => {
    const host = await listen();
    const codeOf = async (address) => (await failureOf(connectClientOnSocket({ ...host, origin, ...address }))).code;
    expect(await codeOf({ secret: 'not the secret at all' })).to.equal('UNAUTHORIZED');
    expect(await codeOf({ origin: 'http://localhost:4201' })).to.equal('BRIDGE_UNREACHABLE');
    expect(await codeOf({ secret: undefined })).to.equal('INVALID_ARGUMENT');
    expect(await codeOf({ url: host.url.replace('ws', 'http') })).to.equal('INVALID_ARGUMENT');
  });

  it('refuses to dial anything but loopback', async () => {
    const dialled: string[] = [];
    const dial = (url: string): any => dialled.push(url);
    const error = await failureOf(connectThrough(dial, { url: 'ws://host.example', secret: 'x'.repeat(16) }));
    expect([error.code, dialled]).to.eql(['INVALID_ARGUMENT', []]);
  });

  it('dials 127.0.0.1 for localhost, which could be another program on ::1', async () => {
    const { url, secret } = await listen();
    const dialled: string[] = [];
    const dial = (to, protocols): any => (dialled.push(to), new WebSocket(url, protocols, { origin }));
    real.later((await connectThrough(dial, { url: url.replace('127.0.0.1', 'localhost'), secret })).close);
    expect(dialled).to.eql([url]);
  });

  it('refuses to listen with a weak secret, loose origins or a port that is taken', async () => {
    const port = Number(new URL((await listen()).url).port);
    const loose = [undefined, [], ['*'], ['null'], [`${origin}/`], origin].map((origins) => ({ origins }));
    for (const options of [{ secret: 'short' }, { port }, ...loose]) {
      expect(await failureOf(listen(options))).to.include({ code: 'INVALID_ARGUMENT' });
    }
  });

  it('closes a socket that sends too much, and serves the next', async () => {
    const host = await listen();
    const socket = new WebSocket(host.url, CHALLENGE, { origin });
    await once(socket, 'open');
    socket.send('x'.repeat(13 * 1024 * 1024));
    expect((await once(socket, 'close'))[0]).to.equal(1009);
    expect(await connect({ ...host, origin })).to.include({ account: 'bob' });
  });

  it('reconnects to a host that restarted elsewhere, and goes on consuming', async () => {
    let host = await listen();
    const page = await connect(() => ({ ...host, origin }));
    const taken = lastValueFrom(page.consume().pipe(take(2), toArray()));
    await Promise.all([firstValueFrom(real.bob.messages$), real.alice.send('bob', 'before')]);

    await host.close();
    await firstValueFrom(page.connection$.pipe(filter(({ reason }) => reason === 'bridge')));
    await real.alice.send('bob', 'meanwhile');
    host = await listen();
    expect(bodiesOf(await taken)).to.eql(['before', 'meanwhile']);
  });

  it('stops, and sends nothing, when the host comes back with another account', async () => {
    let host = await listen();
    const page = await connect(() => ({ ...host, origin }));
    await host.close();
    await firstValueFrom(page.connection$.pipe(filter(({ reason }) => reason === 'bridge')));
    const refusal = failureOf(page.send('alice', 'from Bob'));
    host = await listen({}, real.alice);
    expect(await refusal).to.include({ code: 'CLIENT_CLOSED' });
  });
});
