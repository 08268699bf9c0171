import { type Bytes, toUtf8 } from '../../../core/bytes.js';
import { bigEndian, concat, derive, mac, zeros } from '../primitives.js';
import type { Authenticator, Core } from './record.js';

// Authenticates each epoch's key exchange with the secrets of all the epochs before it.

export const MAC_BYTES = 32;

const label = (purpose: string, epoch: number): Bytes =>
  concat(toUtf8(`Signal_PQCKA_V1_MLKEM768:${purpose}`), bigEndian(epoch, 8));

function update(rootKey: Bytes, epoch: number, secret: Bytes): Authenticator {
  const [next, macKey] = derive(
    { secret: concat(rootKey, secret), info: label('Authenticator Update', epoch) },
    32,
    32,
  );
  return { rootKey: next, macKey };
}

export const firstCore = (key: Bytes): Core => ({ epoch: 1, auth: update(zeros(32), 1, key) });

/** Turns ML-KEM's shared secret into the epoch's, and mixes that into the authenticator. */
export function absorb({ epoch, auth }: Core, sharedSecret: Bytes): { core: Core; secret: Bytes } {
  const [secret] = derive({ secret: sharedSecret, info: label('SCKA Key', epoch) }, 32);
  return { core: { epoch, auth: update(auth.rootKey, epoch, secret) }, secret };
}

export const headerMac = ({ epoch, auth }: Core, header: Bytes): Bytes =>
  mac(auth.macKey, label('ekheader', epoch), header);

export const ciphertextMac = ({ epoch, auth }: Core, ct1: Bytes, ct2: Bytes): Bytes =>
  mac(auth.macKey, label('ciphertext', epoch), ct1, ct2);
