import { InvalidArgumentError, Option } from 'commander';

const BYTES = { '': 1, kib: 1024, mib: 1024 ** 2, gib: 1024 ** 3 };
const MILLISECONDS = { m: 60_000, h: 3_600_000, d: 86_400_000 };

/** A flag that can also be set by a variable: `--wake-webhook` by `SEALSTREAM_WAKE_WEBHOOK`. */
export function flag<T>(usage: string, description: string, parse?: (text: string, previous?: T) => T): Option {
  const option = new Option(usage, description);
  option.env(`SEALSTREAM_${option.name().toUpperCase().replaceAll('-', '_')}`);
  return parse ? option.argParser(parse) : option;
}

/** A switch. It takes a value, since commander would read even `SEALSTREAM_X=false` as on. */
export function toggle(name: string, description: string): Option {
  return flag(`${name} [yes|no]`, description, (text) => {
    if (/^(yes|true|on|1)$/i.test(text)) return true;
    if (/^(no|false|off|0|)$/i.test(text)) return false;
    throw new InvalidArgumentError('Give yes or no.');
  });
}

function quantity(units: Partial<Record<string, number>>, hint: string): (text: string) => number {
  return (text) => {
    const [, amount, unit = ''] = /^(\d+) ?([a-z]*)$/.exec(text.trim().toLowerCase()) ?? [];
    const value = Number(amount) * (units[unit] ?? NaN);
    if (!Number.isSafeInteger(value)) throw new InvalidArgumentError(hint);
    return value;
  };
}

export const wholeNumber = quantity({ '': 1 }, 'Give a whole number.');
export const byteSize = quantity(BYTES, 'Give a size such as 262144, 256KiB, 8MiB or 1GiB.');
export const durationMs = quantity(MILLISECONDS, 'Give a time such as 90m, 12h or 30d.');

/** Separated by commas, or given by repeating the flag. */
export function list(text: string, previous: string[] = []): string[] {
  return [...previous, ...text.split(/[\s,]+/).filter(Boolean)];
}
