import type { SchedulerLike } from 'rxjs';
import { invalidArgument } from '../core/errors.js';
import { systemRuntime } from '../core/runtime.js';
import { warnOfUnknownOptions } from '../core/warnings.js';
import type { MailboxTransport } from '../mailbox/contract.js';
import { mailboxTransport } from './mailbox-transport.js';
import type { Network } from './network.js';
import { relayHttp } from './relay-http.js';
import { fetchRequests, type WebSocketConstructor, webSockets } from './web-network.js';

/** Where a mailbox is, and how to reach it. */
export interface HostedMailboxOptions {
  /** The Relay's base URL: http, https, ws or wss, with any path prefix. */
  relayUrl: string;
  /** Gives the device token, for each request and socket. `refused` is one that the Relay has just turned down. */
  getToken(refused?: string): string | Promise<string>;
  /** By default, the platform's; under Node, undici. */
  fetch?: typeof fetch;
  /** By default, the platform's; under Node, ws. */
  WebSocket?: WebSocketConstructor;
  /** Runs the request deadlines, and ages the connection lookup. */
  scheduler?: SchedulerLike;
}

/** The transport to a device's mailbox on a Sealstream Relay. It makes no request until it is subscribed to. */
export function hostedMailbox(options: HostedMailboxOptions): MailboxTransport {
  const platform = globalThis as Pick<HostedMailboxOptions, 'fetch' | 'WebSocket'> & Pick<Network, 'origin'>;
  return hostedMailboxOver(options, {
    origin: platform.origin,
    request: platform.fetch && fetchRequests(platform.fetch),
    connect: platform.WebSocket && webSockets(platform.WebSocket),
  });
}

/** `fallback` supplies the I/O that the options do not. */
export function hostedMailboxOver(options: HostedMailboxOptions, fallback: Partial<Network>): MailboxTransport {
  if (typeof options?.getToken !== 'function') throw invalidArgument('hostedMailbox needs a getToken function');
  warnOfUnknownOptions('hostedMailbox', options, ['relayUrl', 'getToken', 'fetch', 'WebSocket', 'scheduler']);
  const { relayUrl, fetch, WebSocket, scheduler = systemRuntime.scheduler } = options;
  const request = fetch === undefined ? fallback.request : typeof fetch === 'function' && fetchRequests(fetch);
  const connect = WebSocket === undefined ? fallback.connect : typeof WebSocket === 'function' && webSockets(WebSocket);
  if (!request) throw invalidArgument('hostedMailbox needs a function as its fetch option');
  if (!connect) throw invalidArgument('hostedMailbox needs a class as its WebSocket option');

  const network = { origin: fallback.origin, request, connect, release: () => undefined };
  const runtime = { ...systemRuntime, scheduler };
  return mailboxTransport(relayHttp({ relayUrl, network, runtime, getToken: (refused) => options.getToken(refused) }));
}
