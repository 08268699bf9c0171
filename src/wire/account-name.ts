import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex } from '@noble/hashes/utils.js';
import { toUtf8, viewOf } from '../core/bytes.js';
import { invalidArgument } from '../core/errors.js';

const MAX_NAME_LENGTH = 128;
const CONTROL_OR_UNPAIRED = /[\p{Cc}\p{Cs}]/u;

/** The trip through upper case joins spellings such as ß and ss. Turkish ı stays apart from i. */
function fold(text: string): string {
  const lower = text.toLowerCase().normalize('NFC');
  return lower.replace(/[^ı]+/gu, (run) => run.toUpperCase().toLowerCase()).normalize('NFC');
}

let expansions: RegExp | undefined;

/** Folding turns some characters into several. Those count as one, so that a name that fits still fits once folded. */
function isTooLong(name: string): boolean {
  if ([...name].length <= MAX_NAME_LENGTH) return false;
  expansions ??= new RegExp(
    Array.from({ length: 0x10000 }, (_, code) => String.fromCharCode(code))
      .filter((character) => character.toLowerCase().toUpperCase().length > 1)
      .map(fold)
      .sort((a, b) => b.length - a.length)
      .join('|'),
    'gu',
  );
  return [...name.replace(expansions, '_')].length > MAX_NAME_LENGTH;
}

function problemWith(name: string): string | undefined {
  if (name === '') return 'is empty';
  if (isTooLong(name)) return `is longer than ${MAX_NAME_LENGTH} characters`;
  return CONTROL_OR_UNPAIRED.test(name) ? 'holds a control character or a broken surrogate pair' : undefined;
}

/** The one spelling of a name: trimmed, case-folded and in NFC. Throws `INVALID_ARGUMENT` for what is no name. */
export function accountName(input: unknown): string {
  if (typeof input !== 'string') throw invalidArgument('An account name must be a string');
  const name = fold(input.trim());
  const problem = problemWith(name);
  if (problem) throw invalidArgument(`The account name ${problem}`);
  return name;
}

export function isAccountName(value: unknown): value is string {
  try {
    return accountName(value) === value;
  } catch {
    return false;
  }
}

/**
 * The address of an account: a version 8 UUID from the SHA-256 of its name, so that the Relay cannot put another
 * account behind a name. It takes what {@link accountName} gives.
 */
export function accountIdOf(name: string): string {
  const bytes = sha256(toUtf8(`sealstream account v1\n${name}`)).subarray(0, 16);
  const view = viewOf(bytes);
  view.setUint8(6, (view.getUint8(6) & 0x0f) | 0x80);
  view.setUint8(8, (view.getUint8(8) & 0x3f) | 0x80);
  return bytesToHex(bytes).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}
