import { MINUTE_MS } from '../core/durations.js';
import type { Runtime } from '../core/runtime.js';

interface Grant {
  readonly token: string;
  readonly expiresInMs: number;
}

const RENEWAL_MARGIN_MS = 5 * MINUTE_MS;

/** A `getToken` that renews shortly before expiry, or when the Relay refused the token, with one request for all callers. */
export function deviceTokens(
  runtime: Runtime,
  requestGrant: () => Promise<Grant>,
): (refused?: string) => string | Promise<string> {
  let current: { token: string; renewAt: number } | undefined;
  let renewal: Promise<string> | undefined;

  async function renew(): Promise<string> {
    try {
      const { token, expiresInMs } = await requestGrant();
      current = {
        token,
        renewAt: runtime.scheduler.now() + Math.max(expiresInMs - RENEWAL_MARGIN_MS, expiresInMs / 2),
      };
      return token;
    } finally {
      renewal = undefined;
    }
  }

  return (refused) => {
    if (current && (current.token === refused || runtime.scheduler.now() >= current.renewAt)) current = undefined;
    return current?.token ?? (renewal ??= renew());
  };
}
