import { FIELDS_HEADER } from '../../wire/attachments.js';
import type { RelayResponse } from '../contract.js';
import { ok } from '../responses.js';

export const PREFLIGHT: RelayResponse = {
  status: 200,
  headers: {
    'access-control-allow-methods': 'GET, POST',
    'access-control-allow-headers': `authorization, content-type, ${FIELDS_HEADER}`,
    // Firefox keeps a preflight for this long, and Chromium for two hours at most.
    'access-control-max-age': '86400',
  },
  body: '',
};

export function corsHeaders(listed: readonly string[], origin = ''): Record<string, string> | undefined {
  if (listed.length === 0) return undefined;
  if (!listed.includes(origin)) return { vary: 'origin' };
  return { vary: 'origin', 'access-control-allow-origin': origin, 'access-control-expose-headers': 'retry-after' };
}

/**
 * To a page, an answer that it may not read looks like a network failure. This is the one answer that every page may
 * read. A page on the Relay's own origin sends no `Origin` with a GET, and needs no listing.
 */
export function originVerdict(listed: readonly string[], origin?: string): RelayResponse {
  const response = ok({ allowed: origin === undefined || listed.includes(origin) });
  return { ...response, headers: { ...response.headers, 'access-control-allow-origin': '*' } };
}
