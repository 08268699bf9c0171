import type { Bytes } from '../core/bytes.js';
import type { HttpResponse } from '../transport/network.js';
import { partContent } from '../wire/attachments.js';
import type { ScriptedResponse } from './scripted/script.js';

/** `.test` is reserved, and no request for it leaves the process. */
export const RELAY_URL = 'https://relay.test';
/** The close code of a socket that ended with no goodbye. */
export const ABNORMAL_CLOSURE = 1006;

const CODES: Readonly<Record<number, string>> = {
  401: 'UNAUTHORIZED',
  404: 'NOT_FOUND',
  413: 'REQUEST_TOO_LARGE',
  426: 'UPGRADE_REQUIRED',
  429: 'RATE_LIMITED',
};

function bodyText(body: unknown): string {
  return typeof body === 'string' ? body : JSON.stringify(body);
}

export const encodedBody = (body: unknown): string | Bytes => (partContent.is(body) ? body : bodyText(body));

export function responseOf({ status = 200, body, retryAfter, ...error }: ScriptedResponse): HttpResponse {
  if (partContent.is(body)) return { status, body: '', bytes: body };
  const code = error.code ?? CODES[status] ?? (status >= 500 ? 'RELAY_UNAVAILABLE' : 'INVALID_REQUEST');
  const refusal = { error: { code, message: 'Refused by the test', retryable: status >= 500 || status === 429 } };
  return { status, body: bodyText(body ?? (status < 300 ? {} : refusal)), retryAfter: retryAfter?.toString() };
}

export function connectionLost(): Error {
  return new Error('The test lost the connection');
}
