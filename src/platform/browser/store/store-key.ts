import { randomBytes } from '@noble/hashes/utils.js';
import { type Bytes, fromBase64, toBase64, toUtf8 } from '../../../core/bytes.js';
import { SealstreamError } from '../../../core/errors.js';
import { fromJson, type Sql } from '../../../store/sql.js';
import type { StoreKey } from '../messages.js';
import { valueCipher, type ValueCipher } from './value-cipher.js';

/** The one setting that is stored in the clear. `check` is an encrypted value, which only the right key opens. */
interface Encryption {
  readonly salt: string;
  readonly iterations: number;
  readonly check: string;
}

const SALT_BYTES = 16;
const KEY_BITS = 256;
const PASSPHRASE_ITERATIONS = 600_000;

const bytesOf = (key: StoreKey): Bytes => (typeof key === 'string' ? toUtf8(key.normalize('NFC')) : key);

export function wrongKey(isEncrypted: boolean, isGiven: boolean): SealstreamError {
  if (!isEncrypted) return new SealstreamError('STORE_KEY', 'The store is not encrypted, but a key was given');
  if (!isGiven) return new SealstreamError('STORE_KEY', 'The store is encrypted, but no key was given');
  return new SealstreamError('STORE_KEY', 'The key does not open the store');
}

async function cipherFor(key: StoreKey, { salt, iterations }: Omit<Encryption, 'check'>): Promise<ValueCipher> {
  // Random bytes cannot be guessed, so only a passphrase is stretched.
  if (typeof key !== 'string') return valueCipher(key, fromBase64(salt));
  const material = await crypto.subtle.importKey('raw', bytesOf(key), 'PBKDF2', false, ['deriveBits']);
  const algorithm = { name: 'PBKDF2', hash: 'SHA-256', salt: fromBase64(salt), iterations };
  return valueCipher(new Uint8Array(await crypto.subtle.deriveBits(algorithm, material, KEY_BITS)), algorithm.salt);
}

async function setKey(sql: Sql, key: StoreKey): Promise<ValueCipher> {
  const derivation = { salt: toBase64(randomBytes(SALT_BYTES)), iterations: PASSPHRASE_ITERATIONS };
  const cipher = await cipherFor(key, derivation);
  const encryption: Encryption = { ...derivation, check: toBase64(cipher.encrypt('')) };
  sql.run("INSERT INTO settings VALUES ('encryption', ?)", JSON.stringify(encryption));
  return cipher;
}

/** The cipher of a store that has a key. An empty store takes the key that it is given. */
export async function unlock(sql: Sql, key: StoreKey | undefined): Promise<ValueCipher | undefined> {
  const row = sql.get<{ value: string }>("SELECT value FROM settings WHERE name = 'encryption'");
  if (key === undefined) {
    if (row) throw wrongKey(true, false);
    return undefined;
  }
  if (!row) {
    if (sql.get('SELECT 1 FROM settings')) throw wrongKey(false, true);
    return setKey(sql, key);
  }
  const encryption = fromJson<Encryption>(row.value);
  const cipher = await cipherFor(key, encryption);
  try {
    cipher.decrypt(fromBase64(encryption.check));
  } catch {
    throw wrongKey(true, true);
  }
  return cipher;
}

/** Shows the owner of a store that a tab has the same key. It is good for one channel. */
export async function keyProof(key: StoreKey | undefined, channel: string): Promise<string | undefined> {
  if (key === undefined) return undefined;
  const hmac = await crypto.subtle.importKey('raw', bytesOf(key), { name: 'HMAC', hash: 'SHA-256' }, false, ['sign']);
  return toBase64(new Uint8Array(await crypto.subtle.sign('HMAC', hmac, toUtf8(channel))));
}
