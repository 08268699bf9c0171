import { setTimeout as sleep } from 'node:timers/promises';
import { createClient, memoryStore } from 'sealstream';
import { quiet } from '../relay/support/server.js';

export const BODY = 'x'.repeat(256);

export async function until(isSo: () => boolean | Promise<boolean>) {
  while (!(await isSo())) await sleep(10);
}

/** Its store is SQLite's, and so outside the heap. */
export async function open(later, relayUrl, account, options = {}) {
  const client = await createClient({ relayUrl, account, store: memoryStore(), logger: quiet, ...options });
  later(client.close);
  return client;
}
