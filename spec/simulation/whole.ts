import { InvalidArgumentError } from 'commander';

/** Reads an option that is a whole number. */
export function whole(text: string): number {
  if (/^\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number.');
}
