import { hash } from 'node:crypto';
import { invalidArgument } from '../core/errors.js';

const MAX_NAME_LENGTH = 128;
const CONTROL_OR_UNPAIRED = /[\p{Cc}\p{Cs}]/u;

function problemWith(name: string): string | undefined {
  if (name === '') return 'is empty';
  if ([...name].length > MAX_NAME_LENGTH) return `is longer than ${MAX_NAME_LENGTH} characters`;
  return CONTROL_OR_UNPAIRED.test(name) ? 'holds a control character or a broken surrogate pair' : undefined;
}

/** A name as the API reports it: trimmed, in NFC and in lower case. Throws `INVALID_ARGUMENT` for what is no name. */
export function accountName(input: unknown): string {
  if (typeof input !== 'string') throw invalidArgument('An account name must be a string');
  const name = input.trim().toLowerCase().normalize('NFC');
  // Lower-casing İ adds a combining dot, which must not count against the length.
  const problem = problemWith(name.replaceAll('i\u0307', 'i'));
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
 * account behind a name. The trip through upper case joins spellings such as ß and ss; Turkish ı stays apart from i.
 */
export function accountIdOf(name: string): string {
  const folded = name.replace(/[^ı]+/gu, (run) => run.toUpperCase().toLowerCase()).normalize('NFC');
  const bytes = hash('sha256', `sealstream account v1\n${folded}`, 'buffer');
  bytes.writeUInt8((bytes.readUInt8(6) & 0x0f) | 0x80, 6);
  bytes.writeUInt8((bytes.readUInt8(8) & 0x3f) | 0x80, 8);
  return bytes.toString('hex', 0, 16).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}
