import type { Client } from '../client/api.js';
import { SealstreamError } from '../core/errors.js';

/** Who may reach a socket host, and where. */
export interface SocketHostOptions {
  /** The origins of your pages, such as `http://localhost:4200`. */
  origins: readonly string[];
  /** 16 to 256 characters that nobody can guess, even offline: no password. Random by default. */
  secret?: string;
  /** On 127.0.0.1. By default, a free one. */
  port?: number;
}

/** A running socket host. */
export interface SocketHost {
  readonly url: string;
  /** Whoever has it can act as the account. Keep it out of URLs, and from other origins. */
  readonly secret: string;
  /** Drops every page, and stops listening. The client goes on. */
  close(): Promise<void>;
}

/** Serves `client` on a loopback WebSocket, to pages that have the secret and a listed origin. It needs Node. */
export const exposeClientOnSocket: (client: Client, options: SocketHostOptions) => Promise<SocketHost> = () =>
  Promise.reject(new SealstreamError('UNSUPPORTED', 'exposeClientOnSocket runs in Node, beside the client'));
