import { catchError, concatMap, map, type MonoTypeOperatorFunction, of, throwError } from 'rxjs';
import { SealstreamError } from '../core/errors.js';
import { ORIGIN_PATH, originVerdict } from '../wire/connection.js';
import { parseWithin } from '../wire/json.js';
import { BODY_VALUES } from '../wire/limits.js';
import type { Network } from './network.js';

function originNotAllowed(origin: string): SealstreamError {
  const message = `The Relay does not list this page's origin: add ${origin} to its --cors-origins (corsOrigins)`;
  return new SealstreamError('ORIGIN_NOT_ALLOWED', message);
}

/** A browser's own error says only that the request failed. */
function noConnection(relayUrl: string, cause: unknown): Error {
  const checks = 'that the Relay is running, that the URL is right, and connect-src in the Content-Security-Policy';
  return new Error(`The browser could not connect to ${new URL(relayUrl).origin}. Check ${checks}`, { cause });
}

/** A browser reports a refused origin as it does a Relay that is down. After such a failure, this asks which it is. */
export function explainRefusedOrigin<T>(network: Network, relayUrl: string): MonoTypeOperatorFunction<T> {
  return catchError((error: unknown) => {
    const { origin } = network;
    if (origin === undefined) throw error;
    return network.request({ method: 'GET', url: relayUrl + ORIGIN_PATH, headers: {}, sealed: false }).pipe(
      map(({ body }) => parseWithin(body, BODY_VALUES).json),
      map((verdict) => (originVerdict.is(verdict) && !verdict.allowed ? originNotAllowed(origin) : error)),
      catchError(() => of(noConnection(relayUrl, error))),
      concatMap((explained) => throwError(() => explained)),
    );
  });
}
