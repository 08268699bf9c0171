import { MINUTE_MS } from '../core/durations.js';
import { SealstreamError } from '../core/errors.js';
import { callerOf, isLoopback } from './addresses.js';
import type { Context } from './context.js';
import type { RelayLimits } from './settings.js';

/** Under a flood of callers, the ones heard from longest ago are forgotten, and start afresh. */
const CALLERS_PER_GENERATION = 100_000;

export type Rate = Extract<keyof RelayLimits, `${string}PerMinute`>;

/** Spends from the allowance of a mailbox, or else of the address. Throws `RATE_LIMITED` if it is used up. */
export type Spend = (rate: Rate, by: { address: string; mailbox?: number }, cost?: number) => void;

/** A leaky bucket as one number for each caller: the time at which all that it has spent is paid off. */
export function createRates({ settings: { limits }, runtime: { scheduler } }: Context): Spend {
  let recent = new Map<string, number>();
  let older = new Map<string, number>();
  let turnedAt = scheduler.now();

  return (rate, { address, mailbox }, cost = 1) => {
    if (!limits.rateLimitLoopback && isLoopback(address)) return;
    const now = scheduler.now();
    // No debt lasts over a minute, so the generation that is dropped holds nothing of use.
    if (now - turnedAt >= MINUTE_MS || recent.size >= CALLERS_PER_GENERATION) {
      [older, recent, turnedAt] = [recent, new Map<string, number>(), now];
    }
    const key = `${rate} ${mailbox ?? callerOf(address)}`;
    const debtMs = Math.max(0, (recent.get(key) ?? older.get(key) ?? now) - now);
    const owedMs = debtMs + MINUTE_MS * Math.min(1, cost / limits[rate]);
    const retryAfterMs = Math.round(owedMs - MINUTE_MS);
    if (retryAfterMs > 0) {
      const message = `Too many requests: the Relay's limit ${rate} is ${limits[rate]}`;
      throw new SealstreamError('RATE_LIMITED', message, { retryable: true, retryAfterMs });
    }
    recent.set(key, now + owedMs);
  };
}
