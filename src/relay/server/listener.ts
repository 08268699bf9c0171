import { once } from 'node:events';
import { createServer as createHttpServer, type Server } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { SECOND_MS } from '../../core/durations.js';
import { invalidArgument, SealstreamError } from '../../core/errors.js';
import { reasonOf } from '../storage/failures.js';
import type { ServerOptions } from './options.js';

export const TIMEOUTS = {
  headersTimeout: 10 * SECOND_MS,
  /** A client gives up on a request after as long. */
  requestTimeout: 30 * SECOND_MS,
  /** Longer than a load balancer's usual minute, so that it never reuses a connection that we are closing. */
  keepAliveTimeout: 65 * SECOND_MS,
  connectionsCheckingInterval: SECOND_MS,
};
/** For a peer that stops reading its response. */
const STALLED_MS = 70 * SECOND_MS;
/** Room for the clients of a restart, who all come back within a second. */
const CONNECTION_BACKLOG = 4096;

export function createServer({ tls }: Pick<ServerOptions, 'tls'>, timeouts = TIMEOUTS): Server {
  if (!tls) return createHttpServer(timeouts).setTimeout(STALLED_MS);
  try {
    const [cert, key] = [Buffer.from(tls.cert), Buffer.from(tls.key)];
    return createHttpsServer({ ...timeouts, handshakeTimeout: timeouts.headersTimeout, cert, key }).setTimeout(
      STALLED_MS,
    );
  } catch (error) {
    throw invalidArgument(`The TLS certificate and key cannot be used: ${reasonOf(error)}`);
  }
}

/** Resolves to the server's URL. */
export async function listen(server: Server, { host, port, tls }: ServerOptions): Promise<string> {
  try {
    await once(server.listen({ host, port, backlog: CONNECTION_BACKLOG }), 'listening');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') {
      throw new SealstreamError('ADDRESS_IN_USE', `Port ${port} on ${host} is in use: choose another, or 0 for any`);
    }
    throw invalidArgument(`Cannot listen on port ${port} of ${host}: ${reasonOf(error)}`);
  }
  const name = host.includes(':') ? `[${host}]` : host;
  return `${tls ? 'https' : 'http'}://${name}:${(server.address() as AddressInfo).port}`;
}
