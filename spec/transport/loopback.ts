import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { Socket } from 'node:net';
import { WebSocketServer } from 'ws';

/** Gives a function that starts a mock Relay on loopback, for the length of one test. It answers the lookup itself. */
export function mockRelays() {
  const closers: (() => void)[] = [];
  afterEach(() => closers.splice(0).forEach((close) => close()));

  return async (listener: RequestListener = () => undefined, socketOptions = {}) => {
    const connections: Socket[] = [];
    const server = createServer((request, response) =>
      request.url === '/v1/connection' ? response.end('{"protocolVersion":1}') : listener(request, response),
    ).on('connection', (socket) => connections.push(socket));
    const sockets = new WebSocketServer({ server, ...socketOptions });
    closers.push(() => (connections.forEach((socket) => socket.destroy()), server.close()));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return { url: `http://127.0.0.1:${(server.address() as any).port}`, server, sockets, connections };
  };
}

/** Resolves when a socket or a response closes, in error or not. */
export const closing = (emitter) => new Promise((resolve) => emitter.once('close', resolve));
