import type { Bytes } from '../core/bytes.js';

/** An HTTP request, apart from its socket. */
export interface RelayRequest {
  readonly method: string;
  /** From `/v1` on, with no query. */
  readonly path: string;
  /** With lower-case names. */
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  /** The caller's IP address. */
  readonly address: string;
  /** Called only once the route, the rate and the token have passed. It may give up past `maxBytes`. */
  readBody(maxBytes: number): Promise<string>;
  /** The same, for a body that is not text. */
  readBytes(maxBytes: number): Promise<Bytes>;
}

export interface RelayResponse {
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string;
  /** Sent in place of `body`. */
  readonly bytes?: Bytes;
}

/** The Relay's end of one WebSocket. */
export interface RelaySocket {
  /** Writes frames together. */
  send(frames: readonly string[]): void;
  /** Bytes written that the peer has not taken yet. */
  bufferedBytes(): number;
  close(code: number): void;
}

/** What a socket tells the Relay. */
export interface RelaySocketListener {
  received(frame: string): void;
  closed(): void;
}

/** A handshake is refused with an HTTP response, or accepted by attaching the socket once it is open. */
export type Handshake =
  { readonly refusal: RelayResponse } | { readonly attach: (socket: RelaySocket) => RelaySocketListener };

/** What an operator can do to an account, by its name. Each takes effect on every node, and may be repeated. */
export interface RelayAccounts {
  /** Its devices are disconnected, and can do nothing. Mail for it is kept as usual. */
  readonly suspend: (account: string) => Promise<void>;
  readonly resume: (account: string) => Promise<void>;
  /** Deletes its devices, keys and mail for good. The name stays taken, except for the same JWT subject. */
  readonly remove: (account: string) => Promise<void>;
  /** Lets anybody register the name of an account that was deleted or removed. */
  readonly freeName: (account: string) => Promise<void>;
}

/** All the Relay's logic, with no socket of its own. Neither `handle` nor `handshake` rejects. */
export interface RelayCore {
  handle(request: RelayRequest): Promise<RelayResponse>;
  handshake(protocols: readonly string[], address: string): Promise<Handshake>;
  readonly accounts: RelayAccounts;
  /** Closes its sockets with 1001, and stops its timers. The storage stays open: it belongs to the caller. */
  close(): Promise<void>;
}
