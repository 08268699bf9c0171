import { invalidArgument } from '../core/errors.js';

const HTTP_SCHEMES = new Map([
  ['http:', 'http:'],
  ['https:', 'https:'],
  ['ws:', 'http:'],
  ['wss:', 'https:'],
]);
const EXAMPLE = 'https://relay.example.com';
const BARE_ADDRESS = /^([\w.-]+|\[[\da-f:]+\])(:\d+)?(\/[\w./-]*)?$/i;
const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])([:/]|$)/i;

/** The http(s) base of a Relay, with no trailing slash. An error repeats the input only if it can hold no secret. */
export function normalizeRelayUrl(input: unknown): string {
  const text = input instanceof URL ? input.href : typeof input === 'string' ? input.trim() : '';
  if (text === '') throw invalidArgument(`relayUrl must be a URL, such as ${EXAMPLE}`);
  if (BARE_ADDRESS.test(text)) {
    throw invalidArgument(`relayUrl needs a scheme: use ${LOOPBACK.test(text) ? 'http' : 'https'}://${text}`);
  }

  const url = parseUrl(text);
  const scheme = url && HTTP_SCHEMES.get(url.protocol);
  if (!url || !scheme) throw invalidArgument(`relayUrl must be an http, https, ws or wss URL, such as ${EXAMPLE}`);

  let path = url.pathname;
  while (path.endsWith('/')) path = path.slice(0, -1);
  const base = `${scheme}//${url.host}${path}`;
  if (url.username || url.password || url.search || url.hash) {
    throw invalidArgument(`relayUrl cannot have credentials, a query or a fragment: use ${base}`);
  }
  return base;
}

function parseUrl(text: string): URL | undefined {
  try {
    return new URL(text);
  } catch {
    return undefined;
  }
}
