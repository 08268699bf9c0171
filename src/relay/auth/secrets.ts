import { createHash, createHmac, timingSafeEqual } from 'node:crypto';
import { PrivateKey, ServerCertificate } from '@signalapp/libsignal-client';
import { ServerSecretParams } from '@signalapp/libsignal-client/dist/zkgroup/index.js';
import { fromBase64, toBase64 } from '../bytes.js';
import type { RelayStorage } from '../storage/port.js';
import { keyDerivation } from '../storage/root-secret.js';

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

export async function loadSecrets(storage: Pick<RelayStorage, 'all' | 'write'>): Promise<Secrets> {
  const derive = await keyDerivation(storage);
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
