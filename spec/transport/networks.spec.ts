import { once } from 'node:events';
import { expect } from 'chai';
import { firstValueFrom, lastValueFrom, take, tap, toArray, VirtualTimeScheduler } from 'rxjs';
import { hostedMailbox } from 'sealstream/mailbox';
import { message } from 'sealstream/testing';
import { WebSocket } from 'ws';
import { closing, mockRelays } from './loopback.js';

const MIB = 1024 * 1024;
const errorOf = (source$): Promise<any> =>
  firstValueFrom(source$).then(
    () => expect.fail('It succeeded'),
    (error) => error,
  );
const frame = (id: string) => JSON.stringify({ type: 'durable-message', message: message(id) });
const fetchWithoutReason = (url, init) => fetch(url, init).catch(() => Promise.reject(new Error('aborted')));

for (const [name, io] of Object.entries({
  'undici and ws': {},
  'fetch and a WebSocket class': { fetch, WebSocket },
  'a fetch that drops the abort reason': { fetch: fetchWithoutReason, WebSocket },
})) {
  describe(`hostedMailbox over ${name}`, () => {
    const mockRelay = mockRelays();
    const mailbox = (relayUrl, options = {}) =>
      hostedMailbox({ relayUrl, getToken: () => 'secret', ...io, ...options });

    for (const [stage, begin] of Object.entries({
      'gets no answer': (_response, begun) => begun(),
      'gets half a body': (response, begun) => response.write('{"messages":', begun),
    })) {
      it(`[H1] aborts after 30 s a request that ${stage}`, async () => {
        const scheduler = new VirtualTimeScheduler();
        let aborted;
        const { url } = await mockRelay((_request, response) => {
          aborted = closing(response);
          // Two turns of the event loop let the client read what was written.
          begin(response, () => setImmediate(() => setImmediate(() => scheduler.flush())));
        });
        const error = await errorOf(mailbox(url, { scheduler }).pull());
        await aborted;

        expect(scheduler.now()).to.equal(30_000);
        expect(error).to.include({
          code: 'RELAY_UNREACHABLE',
          message: 'Signal Protocol Relay request could not be completed',
        });
        expect(error.cause.message).to.equal('Signal Protocol Relay request timed out');
      });
    }

    it('takes a response of 8 MiB, and refuses a larger one while it is being read', async () => {
      let refused;
      const { url } = await mockRelay((_request, response) => {
        if (!refused) return void (refused = response.end('{"messages":[]}'.padEnd(8 * MIB)));
        refused = closing(response);
        response.write(' '.repeat(8 * MIB + 1));
      });
      const transport = mailbox(url);

      expect(await firstValueFrom(transport.pull())).to.deep.equal({ messages: [] });
      expect((await errorOf(transport.pull())).message).to.contain('larger than 8388608 bytes');
      await refused;
    });

    it('follows no redirect', async () => {
      const paths: unknown[] = [];
      const { url } = await mockRelay((request, response) => {
        paths.push(request.url);
        response.writeHead(307, { location: '/elsewhere' }).end();
      });

      expect((await errorOf(mailbox(url).pull())).message).to.contain('redirect');
      expect(paths).to.deep.equal(['/v1/mailbox/pull']);
    });

    it('passes on the error of the Relay, with its Retry-After', async () => {
      const error = { code: 'RATE_LIMITED', message: 'Trop tôt', retryable: true };
      const { url } = await mockRelay((_request, response) =>
        response.writeHead(429, { 'retry-after': 7 }).end(JSON.stringify({ error })),
      );

      expect(await errorOf(mailbox(url).pull())).to.include({ ...error, retryAfterMs: 7000 });
    });

    it('offers the token as a subprotocol, and delivers together the frames that arrive together', async () => {
      const { url, sockets } = await mockRelay();
      const handshake = once(sockets, 'connection');
      sockets.on('connection', (socket, request) =>
        socket.once('message', () => {
          request.socket.cork();
          ['a', 'b'].forEach((id) => socket.send(frame(id)));
          socket.close(4409);
          request.socket.uncork();
        }),
      );
      const ping = tap<any>((event) => event.type === 'opened' && event.send('ping'));
      const [, burst, closed] = await lastValueFrom(mailbox(url).connect().pipe(ping, toArray()));
      const [, request] = await handshake;

      expect(request.url).to.equal('/v1/mailbox/connect');
      expect(request.headers['sec-websocket-protocol']).to.equal('sealstream.v1,sealstream.auth.secret');
      expect(burst.frames.map((each) => each.message.messageId)).to.deep.equal(['a', 'b']);
      expect(closed).to.deep.equal({ type: 'closed', reason: 'replaced' });
    });

    it('gets its last frame out before it drops the socket', async () => {
      const { url, sockets } = await mockRelay();
      const heard = new Promise((resolve) =>
        sockets.on('connection', (socket) => socket.on('message', (data) => resolve(`${data}`))),
      );
      mailbox(url)
        .connect()
        .pipe(take(1))
        .subscribe((opened: any) => opened.send({ type: 'acknowledge', messageIds: ['a'] }));

      expect(await heard).to.equal('{"type":"acknowledge","messageIds":["a"]}');
    });

    for (const [kind, data] of Object.entries({
      binary: Buffer.from(frame('a')),
      oversized: frame('a').padEnd(MIB + 1),
    })) {
      it(`[C6] closes on a frame that is ${kind}`, async () => {
        const { url, sockets } = await mockRelay();
        sockets.on('connection', (socket) => socket.on('error', () => undefined).send(data));

        expect(await lastValueFrom(mailbox(url).connect())).to.deep.equal({ type: 'closed', reason: 'frame' });
      });
    }

    it('asks for a fresh token after a refused handshake', async () => {
      const { url } = await mockRelay(undefined, {
        verifyClient: ({ req }) => req.headers['sec-websocket-protocol'].endsWith('fresh'),
      });
      const transport = mailbox(url, { getToken: (refused) => (refused === 'stale' ? 'fresh' : 'stale') });

      expect(await firstValueFrom(transport.connect())).to.include({ type: 'closed' });
      expect(await firstValueFrom(transport.connect())).to.include({ type: 'opened' });
    });
  });
}
