import type { Messenger } from '../../client/api.js';
import { openWithConfig } from '../../client/open-client.js';
import { type ClientOptions, readOptions } from '../../client/options.js';

/**
 * Opens one device of an account. An empty store registers the account with the Relay. A used store resumes, with no
 * need of the network. Call `close()` when you are done, since a running client keeps its process alive.
 */
export async function createClient(options: ClientOptions): Promise<Messenger> {
  const config = readOptions(options);
  const { proxy, ca } = options;
  // libsignal, undici and ws are half of the time that loading takes, and only a client needs them.
  const { nodePlatform } = await import('./platform.js');
  return openWithConfig(config, nodePlatform({ proxy, ca }));
}
