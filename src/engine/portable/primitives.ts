import { hkdf } from '@noble/hashes/hkdf.js';
import { hmac } from '@noble/hashes/hmac.js';
import { sha256 } from '@noble/hashes/sha2.js';
import { type Bytes, toUtf8, viewOf } from '../../core/bytes.js';

export { concatBytes as concat } from '@noble/hashes/utils.js';
/** Its time does not depend on where the arguments differ. */
export { equalBytes as equal } from '@noble/ciphers/utils.js';

export const MAX_UINT32 = 0xffff_ffff;

export const zeros = (length: number): Bytes => new Uint8Array(length);
export const byte = (value: number): Bytes => Uint8Array.of(value);
/** For a result that is a view: whoever is given a view can reach the secrets beside it. */
export const copy = (bytes: Uint8Array): Bytes => new Uint8Array(bytes);

/** The low `length` bytes of a number, big-endian. */
export function bigEndian(value: number, length: number): Bytes {
  const bytes = zeros(8);
  viewOf(bytes).setBigUint64(0, BigInt(value));
  return bytes.subarray(8 - length);
}

/** Consecutive pieces of equal length. */
export const piecesOf = (bytes: Bytes, length: number): Bytes[] =>
  Array.from({ length: Math.floor(bytes.length / length) }, (_, i) => bytes.subarray(i * length, (i + 1) * length));

/** HMAC-SHA-256 of the parts, joined. */
export function mac(key: Bytes, ...parts: readonly Bytes[]): Bytes {
  return parts.reduce((state, part) => state.update(part), hmac.create(sha256, key)).digest();
}

/** HKDF-SHA-256, cut into keys of the given lengths. */
export function derive<const Lengths extends readonly number[]>(
  from: { readonly salt?: Bytes; readonly secret: Bytes; readonly info: string | Bytes },
  ...lengths: Lengths
): { [I in keyof Lengths]: Bytes } {
  const info = typeof from.info === 'string' ? toUtf8(from.info) : from.info;
  const total = lengths.reduce((sum, length) => sum + length);
  const output = hkdf(sha256, from.secret, from.salt, info, total);
  let end = 0;
  return lengths.map((length) => output.subarray(end, (end += length))) as { [I in keyof Lengths]: Bytes };
}
