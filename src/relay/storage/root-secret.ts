import { hkdfSync, randomBytes } from 'node:crypto';
import { fromBase64, toBase64 } from '../bytes.js';
import type { RelayStorage } from './port.js';

const SECRET_BYTES = 32;

type Storage = Pick<RelayStorage, 'all' | 'write'>;
export type DeriveKey = (purpose: string) => Uint8Array<ArrayBuffer>;

async function rootSecret(storage: Storage): Promise<Buffer> {
  const [stored] = await storage.all<{ secret: string }>('SELECT secret FROM relay');
  if (stored) return fromBase64(stored.secret);
  const statement = 'INSERT INTO relay (id, secret, last_mailbox) VALUES (1, ?, 0) ON CONFLICT DO NOTHING';
  await storage.write((tx) => tx.all(statement, toBase64(randomBytes(SECRET_BYTES))));
  return rootSecret(storage);
}

/** Derives keys from the one secret in the database, which the first node to start creates. */
export async function keyDerivation(storage: Storage): Promise<DeriveKey> {
  const root = await rootSecret(storage);
  return (purpose) => new Uint8Array(hkdfSync('sha256', root, '', `sealstream relay v1 ${purpose}`, SECRET_BYTES));
}
