import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import envPaths from 'env-paths';
import { accountName } from '../wire/account-name.js';

const READABLE_LENGTH = 48;
const HASH_LENGTH = 12;
const MAX_SPELLINGS = 256;
/** What folding makes of the lower-case letters that people type. */
const FOLDED = new Map([
  ['ss', 'ß'],
  ['ς', 'σ'],
  ['σ', 'ς'],
  ['μ', 'µ'],
]);

/** The hash keeps apart what the readable name cannot. */
function pathOf(name: string, relayUrl: string): string {
  const url = URL.canParse(relayUrl.trim()) ? new URL(relayUrl.trim()) : undefined;
  const owner = `${name}@${url ? url.host + url.pathname.replace(/\/+$/, '') : relayUrl}`;
  const readable = owner.replace(/[^\w@.-]|^\./g, '_').slice(0, READABLE_LENGTH);
  const hash = createHash('sha256').update(owner).digest('hex').slice(0, HASH_LENGTH);
  return join(envPaths('sealstream', { suffix: '' }).data, `${readable}-${hash}.db`);
}

/** `name` itself comes first. */
function spellingsOf(name: string): Set<string> {
  const spellings = new Set([name]);
  for (const spelling of spellings) {
    if (spellings.size > MAX_SPELLINGS) break;
    for (const [folded, typed] of FOLDED) {
      for (let at = -1; (at = spelling.indexOf(folded, at + 1)) >= 0;)
        spellings.add(spelling.slice(0, at) + typed + spelling.slice(at + folded.length));
    }
  }
  return spellings;
}

const sizeOf = (path: string): number =>
  [path, `${path}-wal`].reduce((sum, file) => sum + (statSync(file, { throwIfNoEntry: false })?.size ?? 0), 0);

/**
 * A name means one account on one Relay, so each pair has its store. Release 0.1.0 named a store after the name in lower
 * case, not folded, and left a nearly empty one for each other spelling that was tried. The largest holds the keys.
 */
export function defaultStorePath(account: string, relayUrl: string): string {
  const names = new Set([...spellingsOf(accountName(account)), account.trim().toLowerCase().normalize('NFC')]);
  return [...names]
    .map((name) => pathOf(name, relayUrl))
    .reduce((largest, path) => (sizeOf(path) > sizeOf(largest) ? path : largest));
}
