import { RecentMap } from '../../core/recent-map.js';
import type { Channel } from '../../protocol/key-storage.js';
import type { Job } from '../../store/jobs.js';
import type { RelayCall } from '../../transport/relay-server.js';
import type { Uses } from '../core.js';
import { Departures } from './departures.js';
import type { Dispatcher } from './dispatcher.js';
import type { JobType } from './jobs.js';
import type { Outage } from './outage.js';
import type { Prerequisite } from './pipeline.js';

/** What we lack of an account: its identity, its device list, or sessions. */
export interface KeyRequest {
  readonly accountId: string;
  readonly name?: string;
  readonly channel: Channel;
  /** The devices that need a session. Undefined: all of them. */
  readonly deviceIds?: readonly number[];
  /** The one device that will do. */
  readonly only?: number;
}

/** What the outbox needs done before it can post, and leaves to others. */
export interface Lookups {
  /** Resolves once the request is met, or the account's identity is found changed. */
  readonly claimKeys: (request: KeyRequest, call: RelayCall) => Promise<void>;
  readonly trustKey: (accountId: string, key: string, call: RelayCall) => Promise<void>;
  readonly confirmClock: Prerequisite;
  readonly renewCertificate: Prerequisite;
  /** A group send token for one member, if there can be one. */
  readonly groupToken: (groupId: string, accountId: string, call: RelayCall) => Promise<string | undefined>;
}

export type RouteDeps = Uses<'self' | 'config' | 'clock' | 'relay'> & { readonly lookups: Lookups };

export type OutboxCore = RouteDeps &
  Uses<'runtime' | 'engine' | 'events' | 'store' | 'withKeys' | 'envelopes' | 'hooks' | 'call' | 'report' | 'nextTurn'>;

export interface OutboxDeps extends OutboxCore {
  readonly dispatcher: Dispatcher;
  readonly outage: Outage;
  readonly departures: Departures;
  readonly typeOf: (job: Job) => JobType;
  /** The queues that wait for `onMessageEncrypted` right now. */
  readonly queuesInHook: Set<string>;
  /** For a queue of one account: its last job from before the Relay was asked for that account's devices. */
  readonly listedUpTo: RecentMap<string, number>;
}
