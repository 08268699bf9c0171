import { bytesToNumberBE } from '@noble/curves/utils.js';
import { sha512 } from '@noble/hashes/sha2.js';
import { toUtf8 } from '../../core/bytes.js';
import type { AccountKey } from '../engine.js';
import { readPublicKey } from './curve.js';
import { concat, piecesOf, zeros } from './primitives.js';

const ITERATIONS = 5200;

function thirtyDigitsOf({ accountId, identityKey }: AccountKey): string {
  const key = readPublicKey(identityKey);
  let hash = concat(zeros(2), key, toUtf8(accountId));
  for (let i = 0; i < ITERATIONS; i++) hash = sha512(concat(hash, key));
  const groups = piecesOf(hash.subarray(0, 30), 5).map((piece) => bytesToNumberBE(piece) % 100_000n);
  return groups.map((group) => String(group).padStart(5, '0')).join('');
}

export const safetyNumber = (a: AccountKey, b: AccountKey): string => [a, b].map(thirtyDigitsOf).sort().join('');
