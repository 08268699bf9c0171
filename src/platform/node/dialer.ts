import { X509Certificate } from 'node:crypto';
import { isIPv6, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import tls, { type SecureContext } from 'node:tls';
import buildConnector from 'undici/lib/core/connect.js';
import Client from 'undici/lib/dispatcher/client.js';
import type { ClientOptions } from '../../client/options.js';
import { invalidArgument } from '../../core/errors.js';
import { REQUEST_DEADLINE_MS } from '../../transport/limits.js';
import { type Destination, type Proxy, proxyChooser } from './proxy.js';

/** It has no version, which would help the Relay to tell the senders of sealed mail apart. */
export const USER_AGENT = 'sealstream';
const PROXY_WANTS_CREDENTIALS = 407;

export type RouteOptions = Pick<ClientOptions, 'proxy' | 'ca'>;

/** Opens connections, directly or through a proxy. Each dialer has TLS sessions of its own. */
export interface Dialer {
  /** Rejects with an error that says, in words, what went wrong and where. */
  dial(destination: Destination): Promise<Socket>;
  /** Ends every connection, half-made ones included. */
  hangUp(): void;
}

export function destinationOf(url: { protocol: string; hostname: string; port: string }): Destination {
  const isSecure = url.protocol === 'https:' || url.protocol === 'wss:';
  return { isSecure, hostname: url.hostname.replace(/[[\]]/g, ''), port: Number(url.port || (isSecure ? 443 : 80)) };
}

const authorityOf = ({ hostname, port }: Destination): string =>
  `${isIPv6(hostname) ? `[${hostname}]` : hostname}:${port}`;

/** A TLS context replaces Node's roots, so they are named again. Only Node 22.15 and later list the extra ones. */
function trusting(ca: string): SecureContext {
  try {
    new X509Certificate(ca);
  } catch {
    throw invalidArgument('`ca` must be the text of one or more PEM certificates, not the path of their file');
  }
  const roots = (tls as { getCACertificates?: () => string[] }).getCACertificates?.() ?? tls.rootCertificates;
  return tls.createSecureContext({ ca: [...roots, ca] });
}

function explained(cause: NodeJS.ErrnoException, peer: string): Error {
  const { code = '' } = cause;
  const problem = ((): string => {
    if (code === 'ENOTFOUND' || code.startsWith('EAI_')) return `DNS has no address for ${peer}`;
    if (code === 'ECONNREFUSED') return `The connection to ${peer} was refused`;
    if (/CERT|UNABLE_TO_|INVALID_CA/.test(code)) return `The certificate of ${peer} is not trusted`;
    if (code === 'ERR_SSL_WRONG_VERSION_NUMBER') return `There is no TLS at ${peer}`;
    return `The connection to ${peer} failed`;
  })();
  return Object.assign(new Error(`${problem} (${code || cause.message})`, { cause }), { code });
}

/**
 * Checks the options at once, and gives a maker of dialers. undici's `ProxyAgent` keeps its tunnels to itself, and `ws`
 * needs one too, so its parts are put together here.
 */
export function dialers({ proxy, ca }: RouteOptions): () => Dialer {
  const proxyFor = proxyChooser(proxy);
  const secureContext = ca === undefined ? undefined : trusting(ca);

  return () => {
    // One AbortSignal for all sockets would be shorter, but Node keeps each socket on its signal until that aborts.
    const sockets = new Set<Socket>();
    const connector = buildConnector({ secureContext });
    const connect: typeof connector = (options, callback) => {
      const socket = connector(options, callback) as unknown as Socket;
      sockets.add(socket.once('close', () => sockets.delete(socket)));
    };

    function open(to: Destination, httpSocket?: Socket): Promise<Socket> {
      const [host, protocol] = [authorityOf(to), to.isSecure ? 'https:' : 'http:'];
      return new Promise((resolve, reject) =>
        connect({ protocol, host, hostname: to.hostname, port: String(to.port), httpSocket }, (error, socket) =>
          error ? reject(explained(error, host)) : resolve(socket),
        ),
      );
    }

    async function tunnel({ origin, authorization }: Proxy, to: Destination): Promise<Socket> {
      const host = authorityOf(to);
      const client = new Client(origin, { connect, headersTimeout: REQUEST_DEADLINE_MS });
      const headers = { host, 'user-agent': USER_AGENT, 'proxy-authorization': authorization };
      const { socket, statusCode } = await new Promise<{ socket: Duplex; statusCode: number }>((resolve, reject) =>
        client.dispatch(
          { method: 'CONNECT', path: host, headers },
          {
            onRequestStart: () => undefined,
            onRequestUpgrade: (_, statusCode, _headers, socket) => resolve({ socket, statusCode }),
            onResponseError: (_, error) => reject(error),
          },
        ),
      )
        .catch((error: Error) => Promise.reject(explained(error, `the proxy ${origin}`)))
        .finally(() => client.destroy(() => undefined));
      socket.on('error', () => undefined);
      if (statusCode >= 200 && statusCode < 300) return socket as Socket;
      socket.destroy();
      const refusal =
        statusCode === PROXY_WANTS_CREDENTIALS ? 'wants a valid user and password' : `did not connect to ${host}`;
      throw new Error(`The proxy ${origin} ${refusal} (status ${statusCode})`);
    }

    return {
      async dial(to) {
        const through = proxyFor(to);
        const tunnelled = through && (await tunnel(through, to));
        return tunnelled && !to.isSecure ? tunnelled : open(to, tunnelled);
      },
      hangUp: () => sockets.forEach((socket) => socket.destroy(new Error('The connection was called off'))),
    };
  };
}
