import type { Bytes } from '../core/bytes.js';
import { SECOND_MS } from '../core/durations.js';
import { SealstreamError } from '../core/errors.js';
import type { Logger } from '../core/logger.js';
import { BYTES_TYPE } from '../wire/attachments.js';
import { SUSPENDED_STATUS } from '../wire/routes.js';
import type { RelayResponse } from './contract.js';
import { reasonOf } from './storage/failures.js';

const STATUSES: Partial<Record<string, number>> = {
  INVALID_ARGUMENT: 400,
  INVALID_REQUEST: 400,
  UNAUTHORIZED: 401,
  ASSERTION_REFUSED: 403,
  DEVICE_REVOKED: 403,
  SEALED_SENDER_REFUSED: 403,
  NOT_A_MEMBER: 403,
  NOT_AN_ADMIN: 403,
  NOT_FOUND: 404,
  UNKNOWN_ACCOUNT: 404,
  UNKNOWN_DEVICE: 404,
  UNKNOWN_GROUP: 404,
  LINK_CODE_INVALID: 404,
  ACCOUNT_EXISTS: 409,
  TOO_MANY_DEVICES: 409,
  GROUP_CONFLICT: 409,
  GROUP_FULL: 409,
  GROUP_QUOTA_EXCEEDED: 409,
  ATTACHMENT_INVALID: 400,
  ATTACHMENT_INCOMPLETE: 409,
  ATTACHMENT_QUOTA_EXCEEDED: 409,
  ATTACHMENT_EXPIRED: 410,
  ATTACHMENT_TOO_LARGE: 413,
  UNSUPPORTED: 501,
  REQUEST_TOO_LARGE: 413,
  MESSAGE_TOO_LARGE: 413,
  ACCOUNT_SUSPENDED: SUSPENDED_STATUS,
  RATE_LIMITED: 429,
  RELAY_UNAVAILABLE: 503,
  DELIVERY_UNCERTAIN: 503,
};

const HEADERS = { 'content-type': 'application/json', 'cache-control': 'no-store' };

export const ok = (body: unknown): RelayResponse => ({ status: 200, headers: HEADERS, body: JSON.stringify(body) });

/** A user chose these bytes, so no browser may take them for a page or a script of the Relay's origin. */
const OPAQUE_HEADERS = {
  ...HEADERS,
  'content-type': BYTES_TYPE,
  'content-disposition': 'attachment',
  'content-security-policy': "sandbox; default-src 'none'",
  'x-content-type-options': 'nosniff',
};

export const opaque = (bytes: Bytes): RelayResponse => ({ status: 200, headers: OPAQUE_HEADERS, body: '', bytes });

export function refusal({ code, message, retryable, retryAfterMs }: SealstreamError): RelayResponse {
  return {
    status: STATUSES[code] ?? 500,
    headers: retryAfterMs ? { ...HEADERS, 'retry-after': String(Math.ceil(retryAfterMs / SECOND_MS)) } : HEADERS,
    body: JSON.stringify({ error: { code, message, retryable } }),
  };
}

/** Answers any error. What lies behind it is for the operator's log, not for the caller. */
export function failure(error: unknown, logger: Logger): RelayResponse {
  const isCoded = error instanceof SealstreamError;
  if (!isCoded || error.cause !== undefined) logger.error({ reason: reasonOf(error) }, 'A request failed');
  return refusal(isCoded ? error : new SealstreamError('INTERNAL', 'The Relay failed', { retryable: true }));
}

export const shuttingDown = (): SealstreamError =>
  new SealstreamError('RELAY_UNAVAILABLE', 'The Relay is shutting down', { retryable: true });

export const requestTooLarge = (maxBytes: number): SealstreamError =>
  new SealstreamError('REQUEST_TOO_LARGE', `This request may have ${maxBytes} bytes`);

export const busy = (): SealstreamError =>
  new SealstreamError('RELAY_UNAVAILABLE', 'The Relay is too busy', { retryable: true, retryAfterMs: SECOND_MS });
