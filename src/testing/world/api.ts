import type { Observable } from 'rxjs';
import type { Client, Messenger } from '../../client/api.js';
import type { ClientOptions } from '../../client/options.js';
import type { RelayAccounts } from '../../relay/contract.js';
import type { RelaySettings } from '../../relay/settings.js';
import type { Duration } from '../duration.js';
import type { VirtualTimeOptions } from '../run.js';
import type { ScriptedResponse } from '../scripted/script.js';
import type { TimeTools } from '../time-tools.js';

/** How a virtual world is set up. */
export interface WorldOptions extends VirtualTimeOptions {
  /** The Relay's settings, as for `startRelay`. Its `database` is in memory unless this names an SQLite file. */
  relay?: RelaySettings & { database?: string };
  /** How long the network takes, each way. Default 0. */
  latency?: Duration;
}

/** One device, through its restarts; or, by name, every device of an account, those still to come included. */
export type Target = Client | string;

/** A request, a socket's handshake or a frame, as it sets out. */
export interface Traffic {
  /** Virtual milliseconds since the start. */
  readonly at: number;
  /** Whose connection it is, even when the Relay cannot tell. `deviceId` is absent while a client is being created. */
  readonly account: string;
  readonly deviceId?: number;
  /** A path below `/v1/`, such as `delivery/send` or `mailbox/connect`; or `frame/` and a frame's type. */
  readonly route: string;
  readonly sealed: boolean;
  readonly headers: Readonly<Record<string, string>>;
  /** Parsed, if it is JSON. A part of an attachment is a `Uint8Array`. */
  readonly body: unknown;
}

/** Picks traffic. A `route` also fits the routes below it, and frames are picked only by naming theirs. */
export interface TrafficFilter {
  client?: Target;
  route?: string | readonly string[];
}

/**
 * What becomes of a request. As on a real socket, no frame goes missing alone: losing one breaks its socket, and a
 * hung one leaves it half open.
 */
export type Fate = 'request-lost' | 'response-lost' | 'hung' | 'duplicated' | ScriptedResponse;

/**
 * Decides a fate, and may take its time. `forward` passes the traffic on, with another body if one is given. To give
 * no fate is to let it go its way.
 */
export type Interceptor = (
  traffic: Traffic,
  forward: (body?: unknown) => Promise<{ status: number; body: unknown; retryAfter?: string }>,
) => Fate | void | Promise<Fate | void>;

/** Real clients and the real Relay, on a virtual clock and network. Every member may be taken off the object. */
export interface World extends TimeTools {
  /** Creates a client, by default on a new store in memory and with a silent logger. The world closes it at the end. */
  readonly client: (account: string, options?: Partial<Omit<ClientOptions, 'account'>>) => Promise<Messenger>;
  /** Closes a client, unless it has crashed, and opens another on its store. `options` override those that it had. */
  readonly restart: (client: Client, options?: Partial<Omit<ClientOptions, 'account'>>) => Promise<Messenger>;
  /** Ends a client at once, as a kill would: it sends, commits and calls nothing more. */
  readonly crash: (client: Client) => void;
  /** Shuts the Relay down, or with `crash` kills it, and resolves when it is back on the same database. */
  readonly restartRelay: (options?: { downFor?: Duration; crash?: boolean; settings?: RelaySettings }) => Promise<void>;
  /** The operator's commands, as on what `startRelay` gives. They need no network, but a Relay that is up. */
  readonly accounts: RelayAccounts;

  /** Breaks the sockets and requests of `target`, and fails new ones, for `duration` or until the result is called. */
  readonly offline: (target: Target, duration?: Duration) => () => void;
  /** The open sockets of `target` carry nothing more, and neither end is told. */
  readonly halfOpen: (target: Target) => void;
  /** Applies to the next `times` that fit, or until the result is called. The newest interceptor goes first. */
  readonly intercept: (filter: TrafficFilter & { times?: number }, fate: Fate | Interceptor) => () => void;
  /** Loses, hangs, delays, duplicates or refuses a share `rate` of the traffic, by the seed, until the result is called. */
  readonly randomFaults: (options?: TrafficFilter & { rate?: number; maxDelay?: Duration }) => () => void;
  /** What sets out from now on, whatever becomes of it. */
  readonly traffic: (filter?: TrafficFilter) => Observable<Traffic>;

  /** The true date, in epoch milliseconds. It starts on 1 January 2030. */
  readonly wallNow: () => number;
  /** Moves the wall clock of one device, forwards or, as with `'-1h'`, back. */
  readonly jumpWallClock: (client: Client, by: Duration) => void;
  /** Freezes one client. What falls due meanwhile happens at the end, late. */
  readonly suspend: (client: Client, duration: Duration) => void;
  /** Passes days cheaply: the clients and the Relay sleep, and wake for the last 2 minutes of each day. */
  readonly fastForward: (duration: Duration) => Promise<void>;
}
