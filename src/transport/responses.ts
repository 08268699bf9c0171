import { SECOND_MS } from '../core/durations.js';
import { SealstreamError } from '../core/errors.js';
import { type Codec, parseJson, refusedField } from '../wire/codec.js';
import { RESPONSE_BYTES } from '../wire/limits.js';
import { errorResponse } from '../wire/routes.js';
import { MAX_RETRY_AFTER_MS, RELAY_MESSAGE_CHARACTERS } from './limits.js';
import type { HttpResponse } from './network.js';

export function unreachable(cause: unknown): SealstreamError {
  const message = 'Signal Protocol Relay request could not be completed';
  return new SealstreamError('RELAY_UNREACHABLE', message, { cause, retryable: true });
}

/** H1. */
export function timedOut(): SealstreamError {
  return unreachable(new Error('Signal Protocol Relay request timed out'));
}

export function invalidResponse(problem: string, retryAfterMs?: number): SealstreamError {
  return new SealstreamError('INVALID_RESPONSE', `The Relay's answer ${problem}`, { retryable: true, retryAfterMs });
}

export function responseTooLarge(): SealstreamError {
  return invalidResponse(`is larger than ${RESPONSE_BYTES} bytes`);
}

/** The body of a successful response. Any other response is thrown, as the error that it stands for. */
export function decodeResponse<T>(codec: Codec<T>, response: HttpResponse, wallNow: () => number): T {
  const { status } = response;
  const json = parseJson(response.body);
  if (status >= 200 && status < 300) {
    if (codec.is(json)) return json;
    throw invalidResponse(json === undefined ? 'is not JSON' : `has an ill-formed ${refusedField(codec, json)}`);
  }

  // A browser shows a redirect that it did not follow as status 0.
  if (status < 400) throw invalidResponse('is a redirect, which is never followed: check relayUrl');
  const retryAfterMs = parseRetryAfter(response.retryAfter, wallNow);
  if (!errorResponse.is(json)) throw invalidResponse(`has status ${status} and names no error`, retryAfterMs);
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
