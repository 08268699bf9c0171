import type { RelayCall } from '../../transport/relay-server.js';
import type { Directory } from '../contacts/directory.js';
import type { Context } from '../context.js';
import type { GroupSync } from '../groups/sync.js';
import type { GroupTokens } from '../groups/tokens.js';
import type { Dispatcher } from './dispatcher.js';

/** Something to get from the Relay, or from the app, before a post can be made. */
export type Errand = (call: RelayCall) => Promise<unknown>;

/** The context, with what it takes to post. */
export interface Postal extends Context {
  readonly directory: Directory;
  readonly dispatcher: Dispatcher;
  readonly groupSync: GroupSync;
  readonly tokens: GroupTokens;
  readonly confirmClock: Errand;
  readonly renewCertificate: Errand;
  /** The lanes that wait for `onMessageEncrypted` right now. */
  readonly lanesInHook: Set<string>;
}
