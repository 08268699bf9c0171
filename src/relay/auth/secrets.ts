import { createHash, createHmac, hkdfSync, randomBytes, timingSafeEqual } from 'node:crypto';
import { PrivateKey, ServerCertificate } from '@signalapp/libsignal-client';
import { ServerSecretParams } from '@signalapp/libsignal-client/dist/zkgroup/index.js';
import { fromBase64, toBase64 } from '../bytes.js';
import type { RelayStorage } from '../storage/port.js';

const SECRET_BYTES = 32;
const SERVER_KEY_ID = 1;

/** The Relay's keys. All derive from one secret in the database, so every node has the same. */
export interface Secrets {
  derive(purpose: string): Uint8Array<ArrayBuffer>;
  /** A MAC, in base64url. */
  sign(text: string): string;
  readonly trustRoot: string;
  readonly serverKey: PrivateKey;
  readonly serverCertificate: ServerCertificate;
  groupAuthority(): ServerSecretParams;
}

const digestOf = (data: string | Uint8Array): Buffer => createHash('sha256').update(data).digest();

export const isSameSecret = (a: string, b: string): boolean => timingSafeEqual(digestOf(a), digestOf(b));
export const hashOfAccessKey = (accessKey: string): string => toBase64(digestOf(fromBase64(accessKey)));

async function rootSecret(storage: Pick<RelayStorage, 'all' | 'write'>): Promise<Buffer> {
  const [stored] = await storage.all<{ secret: string }>('SELECT secret FROM relay');
  if (stored) return fromBase64(stored.secret);
  const fresh = toBase64(randomBytes(SECRET_BYTES));
  const statement = 'INSERT INTO relay (id, secret, last_mailbox) VALUES (1, ?, 0) ON CONFLICT DO NOTHING';
  await storage.write((tx) => tx.all(statement, fresh));
  return rootSecret(storage);
}

export async function loadSecrets(storage: Pick<RelayStorage, 'all' | 'write'>): Promise<Secrets> {
  const root = await rootSecret(storage);
  const derive = (purpose: string): Uint8Array<ArrayBuffer> =>
    new Uint8Array(hkdfSync('sha256', root, '', `sealstream relay v1 ${purpose}`, SECRET_BYTES));
  const macKey = derive('credentials');
  const trustRoot = PrivateKey.deserialize(derive('trust root'));
  const serverKey = PrivateKey.deserialize(derive('server key'));
  let groupAuthority: ServerSecretParams | undefined;
  return {
    derive,
    sign: (text) => createHmac('sha256', macKey).update(text).digest('base64url'),
    trustRoot: toBase64(trustRoot.getPublicKey().serialize()),
    serverKey,
    serverCertificate: ServerCertificate.new(SERVER_KEY_ID, serverKey.getPublicKey(), trustRoot),
    groupAuthority: () => (groupAuthority ??= ServerSecretParams.generateWithRandom(derive('group authority'))),
  };
}
