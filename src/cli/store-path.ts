import { createHash } from 'node:crypto';
import { join } from 'node:path';
import envPaths from 'env-paths';

const READABLE_LENGTH = 48;
const HASH_LENGTH = 12;

/** A name means one account on one Relay, so each pair has its store. The hash keeps apart what the name cannot. */
export function defaultStorePath(account: string, relayUrl: string): string {
  const url = URL.canParse(relayUrl) ? new URL(relayUrl) : undefined;
  const relay = url ? url.host + url.pathname.replace(/\/+$/, '') : relayUrl;
  const owner = `${account.trim().toLowerCase().normalize('NFC')}@${relay}`;
  const readable = owner.replace(/[^\w@.-]|^\./g, '_').slice(0, READABLE_LENGTH);
  const hash = createHash('sha256').update(owner).digest('hex').slice(0, HASH_LENGTH);
  return join(envPaths('sealstream', { suffix: '' }).data, `${readable}-${hash}.db`);
}
