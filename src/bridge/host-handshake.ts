import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { catchError, EMPTY, first, map, timeout } from 'rxjs';
import { CHALLENGE_PREFIX, NONCE_BYTES, statement } from './handshake.js';
import { PATIENCE_MS } from './limits.js';
import { type Link, whileOpen } from './link.js';

const HEX_OF_32_BYTES = /^[\da-f]{64}$/;

/** The page's nonce, from the subprotocols that it offers. */
export function challengeIn(protocols = ''): string | undefined {
  const offered = protocols.split(',').map((protocol) => protocol.trim());
  const nonce = offered.find((protocol) => protocol.startsWith(CHALLENGE_PREFIX))?.slice(CHALLENGE_PREFIX.length);
  return nonce !== undefined && HEX_OF_32_BYTES.test(nonce) ? nonce : undefined;
}

/**
 * The host's side: a link that opens only to a page that has the secret, and closes on a wrong or a late proof. The
 * check is synchronous, since the page's hello comes right behind its proof.
 */
export function toProvenPage(link: Link, secret: string, port: number, pageNonce: string): Link {
  return whileOpen(link, (channel) => {
    const exchange = { port, pageNonce, hostNonce: randomBytes(NONCE_BYTES).toString('hex') };
    const proofOf = (role: 'host' | 'page'): Buffer =>
      createHmac('sha256', secret).update(statement(role, exchange)).digest();
    const isProof = (frame: unknown): boolean =>
      typeof frame === 'string' &&
      HEX_OF_32_BYTES.test(frame) &&
      timingSafeEqual(Buffer.from(frame, 'hex'), proofOf('page'));

    channel.send(`${exchange.hostNonce} ${proofOf('host').toString('hex')}`);
    return channel.received$.pipe(
      first(),
      first(isProof),
      timeout(PATIENCE_MS),
      map(() => channel),
    );
  }).pipe(catchError(() => EMPTY));
}
