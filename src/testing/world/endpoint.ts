import type { RelayCore } from '../../relay/contract.js';
import type { Machine } from '../machine.js';
import type { Interceptors } from './interceptors.js';

/** What outlasts a restart of the client: there is one for each store. */
export interface Device {
  readonly account: string;
  readonly address: string;
  deviceId?: number;
  wallOffsetMs: number;
}

/** A request or a socket under way. */
export interface Connection {
  readonly cut: () => void;
  readonly silence?: () => void;
}

/** One running client, as the network sees it. */
export interface Endpoint {
  readonly device: Device;
  readonly machine: Machine;
  /** Carries what the client has sent, even after it crashed. */
  readonly uplink: Machine;
  readonly connections: Set<Connection>;
}

/** One life of the Relay. */
export interface RelayProcess {
  readonly core: RelayCore;
  readonly machine: Machine;
  readonly connections: Set<Connection>;
}

/** What lies between the clients and the Relay. */
export interface Wires {
  readonly latencyMs: number;
  readonly interceptors: Interceptors;
  /** Undefined while the client is offline or the Relay is down. */
  readonly relayFor: (endpoint: Endpoint) => RelayProcess | undefined;
  readonly isOffline: (endpoint: Endpoint) => boolean;
  readonly fail: (error: unknown) => void;
}
