import { defer, map, switchMap, take } from 'rxjs';
import { invalidArgument, SealstreamError } from '../core/errors.js';
import { type Link, whileOpen } from './link.js';

/*
 * Any program may hold the port, and any may dial it. So each side proves that it has the secret, which never travels:
 *
 *   page  its nonce, as a subprotocol
 *   host  "<its nonce> <its proof>", as the first frame
 *   page  its proof, as the first frame
 */

export const SUBPROTOCOL = 'sealstream.bridge';
export const CHALLENGE_PREFIX = 'sealstream.challenge.';
export const NONCE_BYTES = 32;

const MIN_SECRET_LENGTH = 16;
const MAX_SECRET_LENGTH = 256;
const GREETING = /^([\da-f]{64}) ([\da-f]{64})$/;

export interface Exchange {
  readonly port: number;
  readonly pageNonce: string;
  readonly hostNonce: string;
}

/**
 * A proof is the HMAC-SHA-256 of this, in hex. The role keeps it from being sent back to its author, and the port from
 * being passed on by a program that listens on another.
 */
export function statement(role: 'host' | 'page', { port, pageNonce, hostNonce }: Exchange): string {
  return `${SUBPROTOCOL} ${role} ${port} ${pageNonce} ${hostNonce}`;
}

export function checkSecret(secret: unknown): void {
  if (typeof secret === 'string' && secret.length >= MIN_SECRET_LENGTH && secret.length <= MAX_SECRET_LENGTH) return;
  throw invalidArgument(`The bridge's secret must have ${MIN_SECRET_LENGTH} to ${MAX_SECRET_LENGTH} characters`);
}

const utf8 = (text: string): Uint8Array<ArrayBuffer> => new TextEncoder().encode(text);
const toHex = (bytes: Uint8Array): string => Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');
const fromHex = (hex: string): Uint8Array<ArrayBuffer> =>
  Uint8Array.from(hex.match(/../g) ?? [], (pair) => parseInt(pair, 16));

/** The page's proof, for a host that has given its own. */
async function answer(greeting: unknown, secret: string, port: number, pageNonce: string): Promise<string> {
  const { subtle } = crypto;
  const [, hostNonce = '', proof = ''] = GREETING.exec(String(greeting)) ?? [];
  const exchange = { port, pageNonce, hostNonce };
  const key = await subtle.importKey('raw', utf8(secret), { name: 'HMAC', hash: 'SHA-256' }, false, ['sign', 'verify']);
  if (!proof || !(await subtle.verify('HMAC', key, fromHex(proof), utf8(statement('host', exchange))))) {
    throw new SealstreamError('UNAUTHORIZED', "What listens on the bridge's port does not have this secret");
  }
  return toHex(new Uint8Array(await subtle.sign('HMAC', key, utf8(statement('page', exchange)))));
}

/** The page's side: a link that opens only to a host that has the secret. Any other gets no frame at all. */
export function toProvenHost(dial: (protocols: string[]) => Link, secret: string, port: number): Link {
  return defer(() => {
    checkSecret(secret);
    if (!crypto.subtle) {
      throw new SealstreamError('UNSUPPORTED', 'The bridge needs WebCrypto: serve the page from localhost or by HTTPS');
    }
    const pageNonce = toHex(crypto.getRandomValues(new Uint8Array(NONCE_BYTES)));
    return whileOpen(dial([SUBPROTOCOL, CHALLENGE_PREFIX + pageNonce]), (channel) =>
      channel.received$.pipe(
        take(1),
        switchMap((greeting) => answer(greeting, secret, port, pageNonce)),
        map((proof) => (channel.send(proof), channel)),
      ),
    );
  });
}
