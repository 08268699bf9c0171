import { hasCode, SealstreamError } from '../core/errors.js';

const FINAL_REASONS = ['replaced', 'revoked', 'upgrade-required'];

/** After a final reason the mailbox stops, and does not reconnect by itself. */
export function isFinal(reason: string): boolean {
  return FINAL_REASONS.includes(reason);
}

/** What a failed request says about the connection. */
export function reasonOf(error: unknown): string {
  if (hasCode(error, 'DEVICE_REVOKED')) return 'revoked';
  if (hasCode(error, 'ACCOUNT_SUSPENDED')) return 'account-suspended';
  if (hasCode(error, 'UPGRADE_REQUIRED')) return 'upgrade-required';
  return hasCode(error, 'UNAUTHORIZED') ? 'unauthorized' : 'unreachable';
}

export function retryAfterOf(error: unknown): number | undefined {
  return error instanceof SealstreamError ? error.retryAfterMs : undefined;
}

/** Why a socket is gone, as the error on which the connection retries. */
export class SocketLost extends Error {
  constructor(
    readonly reason: string,
    readonly retryAfterMs?: number,
  ) {
    super(`The socket was lost: ${reason}`);
  }

  static from(error: unknown): SocketLost {
    return error instanceof SocketLost ? error : new SocketLost(reasonOf(error), retryAfterOf(error));
  }
}
