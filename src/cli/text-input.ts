import { existsSync, readFileSync } from 'node:fs';
import { InvalidArgumentError } from 'commander';
import { encodingOf } from './lines.js';
import { messageOf } from './terminal-text.js';

const SAFETY_NUMBER_DIGITS = 60;

/** Node reads arguments and variables as UTF-8, and puts U+FFFD for whatever is not. */
export const isGarbled = (text: string): boolean => text.includes('\ufffd');

/** What shows that the text of an argument or a variable is not what its author meant. */
export function slipIn(text: string): string | undefined {
  if (isGarbled(text)) return 'is not UTF-8 text';
  if (/\p{Cc}/u.test(text)) return 'holds a control character, such as the CR of a Windows line end';
  return /^\s*["'\p{Pi}\p{Pf}\u201e].*["'\p{Pi}\p{Pf}]\s*$/u.test(text) ? 'still has its quotes' : undefined;
}

/** An id that is empty or garbled may equal that of another message, which would then pass for sent. */
export function messageId(text: string): string {
  if (text.trim() === '') throw new InvalidArgumentError('It is empty.');
  if (isGarbled(text)) throw new InvalidArgumentError('It is not UTF-8 text.');
  return text;
}

export function plainText(text: string): string {
  const slip = slipIn(text);
  if (slip) throw new InvalidArgumentError(`It ${slip}.`);
  return text;
}

export function filePath(text: string): string {
  if (text === '') throw new InvalidArgumentError('It is empty.');
  const slip = /^~[/\\]/.test(text) ? 'starts with a ~ that the shell has not expanded' : slipIn(text);
  if (slip && !existsSync(text)) throw new InvalidArgumentError(`It ${slip}.`);
  return text;
}

export const digitsOf = (text: string): string => text.replace(/\D/g, '');

/** It may follow a name and a colon. An empty one decides nothing. */
export function safetyNumber(text: string): string {
  if (text === '' || digitsOf(text.replace(/^.*:/, '')).length === SAFETY_NUMBER_DIGITS) return text;
  throw new InvalidArgumentError(`A safety number has ${SAFETY_NUMBER_DIGITS} digits.`);
}

export function unreadable(flag: string, path: string, cause: unknown): Error {
  return new Error(`Cannot read ${flag} ${path}: ${messageOf(cause).replace(/, (open|read).*/, '')}`, { cause });
}

function textOf(bytes: Buffer): string {
  try {
    const text = new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes).replace(/[\r\n]+$/, '');
    if (!text.includes('\0')) return text;
  } catch {
    // The decoder's own words name no remedy.
  }
  throw new Error('it is neither UTF-8, nor UTF-16 with a byte-order mark');
}

/** From the file of `--<name>-file`, or else from `SEALSTREAM_<NAME>`. */
export function secret(name: string, file: string | undefined): string | undefined {
  if (file === undefined) return process.env[`SEALSTREAM_${name.toUpperCase().replaceAll('-', '_')}`];
  try {
    return textOf(readFileSync(file));
  } catch (cause) {
    throw unreadable(`--${name}-file`, file, cause);
  }
}
