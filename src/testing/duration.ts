import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from '../core/durations.js';
import { invalidArgument } from '../core/errors.js';

/** Milliseconds, or text such as `'250ms'`, `'1.5s'`, `'10m'`, `'2h'`, `'90d'` or `'1m 4s'`. */
export type Duration = number | string;

const UNITS_MS = { d: DAY_MS, h: HOUR_MS, m: MINUTE_MS, s: SECOND_MS, ms: 1 };
const TERM = /^(\d+(?:\.\d+)?)(ms|s|m|h|d)$/;

/** The length of one term such as `2s`, or undefined for any other text. */
export function termMs(term: string): number | undefined {
  const [, amount, unit] = TERM.exec(term) ?? [];
  return unit === undefined ? undefined : Math.round(Number(amount) * UNITS_MS[unit as keyof typeof UNITS_MS]);
}

export function durationMs(duration: Duration): number {
  const terms = typeof duration === 'string' ? duration.trim().split(/\s+/).map(termMs) : [duration];
  const total = terms.reduce<number>((sum, term) => sum + (term ?? NaN), 0);
  if (Number.isFinite(total) && total >= 0) return Math.round(total);
  throw invalidArgument(`"${duration}" is not a duration: give milliseconds, or text such as '2s', '10m' or '1h 30m'`);
}

/** A duration that may point backwards, as `'-1h'` does. */
export function offsetMs(offset: Duration): number {
  if (typeof offset === 'number') return Math.sign(offset) * durationMs(Math.abs(offset));
  return offset.startsWith('-') ? -durationMs(offset.slice(1)) : durationMs(offset);
}

/** Exact, and readable by {@link durationMs}. Seconds last up to 10 minutes, since backoff is counted in them. */
export function formatDuration(ms: number): string {
  if (ms > 0 && ms < SECOND_MS) return `${ms}ms`;
  if (ms < 10 * MINUTE_MS) return `${ms / SECOND_MS}s`;
  const unit = ms >= DAY_MS ? 'd' : ms >= HOUR_MS ? 'h' : 'm';
  const rest = ms % UNITS_MS[unit];
  return `${Math.floor(ms / UNITS_MS[unit])}${unit}${rest > 0 ? ` ${formatDuration(rest)}` : ''}`;
}
