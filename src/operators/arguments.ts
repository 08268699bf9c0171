/** Past this, a platform timer overflows and fires at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export function requireCount(name: string, value: number): void {
  if (!Number.isInteger(value) || value < 1) throw new RangeError(`${name} must be a whole number of at least 1`);
}

export function requireDuration(name: string, value: number): void {
  if (typeof value === 'number' && value >= 0 && value <= LONGEST_TIMER_MS) return;
  throw new RangeError(`${name} must be a number of milliseconds from 0 to ${LONGEST_TIMER_MS}`);
}

export function requireFunction(name: string, value: unknown): void {
  if (typeof value !== 'function') throw new TypeError(`${name} must be a function`);
}
