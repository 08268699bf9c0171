import { randomBytes } from '@noble/hashes/utils.js';
import { ml_kem768 } from '@noble/post-quantum/ml-kem.js';
import type { Bytes } from '../../core/bytes.js';

/** All the chance that the engine uses. */
export interface Randomness {
  bytes(length: number): Bytes;
  /** An ML-KEM-768 pair. It is drawn whole, because a record shows the pair but not its seed, and tests replay it. */
  kemKeyPair(): { readonly publicKey: Bytes; readonly secretKey: Bytes };
}

export const systemRandomness: Randomness = { bytes: randomBytes, kemKeyPair: () => ml_kem768.keygen() };
