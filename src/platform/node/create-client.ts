import type { Messenger } from '../../client/api.js';
import { openClient } from '../../client/open-client.js';
import type { ClientOptions } from '../../client/options.js';
import { nodePlatform } from './platform.js';

/**
 * Opens one device of an account. An empty store registers the account with the Relay. A used store resumes, with no
 * need of the network. Call `close()` when you are done, since a running client keeps its process alive.
 */
export async function createClient(options: ClientOptions): Promise<Messenger> {
  return openClient(options, nodePlatform(options ?? {}));
}
