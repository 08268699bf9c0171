import { SECOND_MS } from '../core/durations.js';
import { type ErrorCode, SealstreamError } from '../core/errors.js';
import { type Codec, refusedField } from '../wire/codec.js';
import { parseWithin } from '../wire/json.js';
import { BODY_VALUES, RESPONSE_BYTES } from '../wire/limits.js';
import { errorResponse } from '../wire/routes.js';
import { MAX_RETRY_AFTER_MS, RELAY_MESSAGE_CHARACTERS } from './limits.js';
import type { HttpResponse } from './network.js';

export function unreachable(cause: unknown): SealstreamError {
  const message = 'Signal Protocol Relay request could not be completed';
  return new SealstreamError('RELAY_UNREACHABLE', message, { cause, retryable: true });
}

export function timedOut(): SealstreamError {
  return unreachable(new Error('Signal Protocol Relay request timed out'));
}

export function invalidResponse(problem: string, retryAfterMs?: number): SealstreamError {
  return new SealstreamError('INVALID_RESPONSE', `The Relay's answer ${problem}`, { retryable: true, retryAfterMs });
}

export function responseTooLarge(): SealstreamError {
  return invalidResponse(`is larger than ${RESPONSE_BYTES} bytes`);
}

/**
 * The Relay names each of its errors, so an answer that names none is a proxy's, and only its status counts. No such
 * answer is final but for the size of a request: a gateway's 401 or 404 says nothing of a device or an account.
 */
function proxyError(status: number, retryAfterMs?: number): SealstreamError {
  const error = (code: ErrorCode, what: string, retryable = true): SealstreamError =>
    new SealstreamError(code, `A proxy in front of the Relay ${what} (status ${status})`, { retryable, retryAfterMs });
  if (status === 413) return error('REQUEST_TOO_LARGE', 'refused the request as too large', false);
  if (status === 429) return error('RATE_LIMITED', 'is limiting the rate of requests');
  if (status === 408 || status >= 500) return error('RELAY_UNAVAILABLE', 'could not get an answer from it');
  return invalidResponse(
    `has status ${status} and names no error: check relayUrl, and any proxy on the way`,
    retryAfterMs,
  );
}

/** The body of a successful response. Any other response is thrown, as the error that it stands for. */
export function decodeResponse<T>(codec: Codec<T>, response: HttpResponse, wallNow: () => number): T {
  const { status } = response;
  const { json, problem } = response.bytes ? { json: response.bytes } : parseWithin(response.body, BODY_VALUES);
  if (status >= 200 && status < 300) {
    if (codec.is(json)) return json;
    if (/^\s*</.test(response.body))
      throw invalidResponse('is a web page: check relayUrl, and any proxy or sign-in page on the way');
    throw invalidResponse(problem ?? `has an ill-formed ${refusedField(codec, json)}`);
  }

  // A browser shows a redirect that it did not follow as status 0.
  if (status < 400) throw invalidResponse('is a redirect, which is never followed: check relayUrl');
  const retryAfterMs = parseRetryAfter(response.retryAfter, wallNow);
  if (!errorResponse.is(json)) throw proxyError(status, retryAfterMs);
  const { code, message, retryable } = json.error;
  throw new SealstreamError(code, printable(message), { retryable, retryAfterMs });
}

/** `Retry-After` is a number of seconds, or a date. */
export function parseRetryAfter(header: string | undefined, wallNow: () => number): number | undefined {
  if (header === undefined) return undefined;
  const waitMs = /^\s*\d+(\.\d+)?\s*$/.test(header) ? Number(header) * SECOND_MS : Date.parse(header) - wallNow();
  return Number.isNaN(waitMs) ? undefined : Math.min(Math.max(Math.ceil(waitMs), 0), MAX_RETRY_AFTER_MS);
}

/** A Relay's words end up in logs and terminals, so they are cut short, and can neither move nor turn the text. */
function printable(message: string): string {
  const start = message.slice(0, RELAY_MESSAGE_CHARACTERS).replace(/[\p{C}\p{Zl}\p{Zp}]/gu, ' ');
  return message.length > RELAY_MESSAGE_CHARACTERS ? `${start}…` : start;
}
