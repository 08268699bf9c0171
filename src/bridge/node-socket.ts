import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { WebSocket, WebSocketServer } from 'ws';
import { invalidArgument } from '../core/errors.js';
import { warnOfUnknownOptions } from '../core/warnings.js';
import { type connectClientOnSocket as connectInBrowser, connectThrough } from './connect.js';
import { checkSecret, SUBPROTOCOL } from './handshake.js';
import { challengeIn, toProvenPage } from './host-handshake.js';
import { serve } from './host-session.js';
import { REQUEST_BYTES } from './limits.js';
import type { exposeClientOnSocket as exposeInBrowser } from './socket-host.js';
import { LOOPBACK_NAMES, socketLink } from './socket-link.js';

const SECRET_BYTES = 32;
/** `ws` waits 30 s for the answer to a close, which would keep a process alive and a stranger connected. */
const CLOSING = { closeTimeout: 1000 };
/** A scheme and a host, and no more. `null`, which every sandboxed frame and local file presents, is none. */
const ORIGIN = /^[a-z][a-z\d+.-]*:\/\/[^\s/*?#@A-Z]+$/;

function checkOrigins(origins: unknown): readonly string[] {
  const isOrigin = (origin: unknown): origin is string => typeof origin === 'string' && ORIGIN.test(origin);
  if (Array.isArray(origins) && origins.length > 0 && origins.every(isOrigin)) return [...origins];
  throw invalidArgument("origins must list your pages' origins, with no path or wildcard: ['http://localhost:4200']");
}

/** A foreign name that was rebound to 127.0.0.1 shows in the Host header. */
function comesFrom(origins: readonly string[], { headers, socket }: IncomingMessage): boolean {
  const isLoopback = LOOPBACK_NAMES.some((name) => headers.host === `${name}:${socket.localPort}`);
  return isLoopback && origins.includes(headers.origin ?? '');
}

export const exposeClientOnSocket: typeof exposeInBrowser = async (client, options) => {
  warnOfUnknownOptions('exposeClientOnSocket', options, ['origins', 'secret', 'port']);
  const origins = checkOrigins(options?.origins);
  const { port = 0, secret = randomBytes(SECRET_BYTES).toString('base64url') } = options;
  checkSecret(secret);

  const sockets = new WebSocketServer({
    ...CLOSING,
    noServer: true,
    maxPayload: REQUEST_BYTES,
    handleProtocols: () => SUBPROTOCOL,
  });
  const server = createServer((_, response) => response.writeHead(403, { connection: 'close' }).end());
  const boundPort = (): number => (server.address() as AddressInfo).port;
  server.on('upgrade', (request, stream, head) => {
    stream.on('error', () => stream.destroy());
    const pageNonce = challengeIn(request.headers['sec-websocket-protocol']);
    if (!pageNonce || !comesFrom(origins, request)) {
      return stream.end('HTTP/1.1 403 Forbidden\r\n\r\n', () => stream.destroy());
    }
    sockets.handleUpgrade(request, stream, head, (socket) => {
      const link = socketLink(() => socket);
      serve(client, toProvenPage(link, secret, boundPort(), pageNonce)).subscribe();
    });
  });

  try {
    await once(server.listen({ port, host: '127.0.0.1' }), 'listening');
  } catch (error) {
    throw invalidArgument(`The bridge cannot listen on port ${port} (${(error as NodeJS.ErrnoException).code})`);
  }
  return {
    url: `ws://127.0.0.1:${boundPort()}`,
    secret,
    close: async () => {
      const closed = [server, sockets].map((each) => new Promise((resolve) => each.close(resolve)));
      server.closeAllConnections();
      for (const socket of sockets.clients) socket.terminate();
      await Promise.all(closed);
    },
  };
};

export const connectClientOnSocket: typeof connectInBrowser = (address) =>
  connectThrough((url, protocols, origin) => new WebSocket(url, protocols, { ...CLOSING, origin }), address);
