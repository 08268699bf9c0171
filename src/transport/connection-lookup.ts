import {
  catchError,
  defer,
  map,
  type Observable,
  of,
  ReplaySubject,
  share,
  tap,
  throwError,
  type TimestampProvider,
} from 'rxjs';
import { hasCode, SealstreamError } from '../core/errors.js';
import type { Connection } from '../wire/connection.js';
import { PROTOCOL_VERSION } from '../wire/limits.js';
import { LOOKUP_FALLBACK_MS, LOOKUP_FRESH_MS } from './limits.js';
import { normalizeRelayUrl } from './relay-url.js';
import { invalidResponse } from './responses.js';

interface Lookup {
  /** For requests and sockets. */
  readonly baseUrl: string;
  readonly features: readonly string[];
}

/**
 * Where the Relay is and what it offers. A fresh answer is reused, and an older one stands in while the Relay cannot be
 * reached. Those who ask at the same time share one request.
 */
export function connectionLookup(
  relayUrl: string,
  request$: Observable<Connection>,
  clock: TimestampProvider,
): Observable<Lookup> {
  let cached: { lookup: Lookup; at: number } | undefined;
  const ageMs = ({ at }: { at: number }): number => clock.now() - at;

  const lookup$ = request$.pipe(
    map((connection) => ({ baseUrl: baseUrlOf(relayUrl, connection), features: connection.features ?? [] })),
    tap((lookup) => (cached = { lookup, at: clock.now() })),
    catchError((error: unknown) =>
      hasCode(error, 'RELAY_UNREACHABLE', 'RELAY_UNAVAILABLE') && cached && ageMs(cached) <= LOOKUP_FALLBACK_MS
        ? of(cached.lookup)
        : throwError(() => error),
    ),
    // It replays, for a caller who asks while the answer is being handed out.
    share({ connector: () => new ReplaySubject<Lookup>(1) }),
  );
  return defer(() => (cached && ageMs(cached) < LOOKUP_FRESH_MS ? of(cached.lookup) : lookup$));
}

function baseUrlOf(relayUrl: string, { protocolVersion, endpoint }: Connection): string {
  if (protocolVersion !== PROTOCOL_VERSION) {
    const message = `The Relay speaks protocol version ${protocolVersion}, and this client version ${PROTOCOL_VERSION}`;
    throw new SealstreamError('UPGRADE_REQUIRED', message);
  }
  if (endpoint === undefined) return relayUrl;

  const baseUrl = endpointUrl(endpoint);
  if (relayUrl.startsWith('https:') && !baseUrl.startsWith('https:')) {
    throw invalidResponse('names an endpoint without TLS, although relayUrl has it');
  }
  return baseUrl;
}

function endpointUrl(endpoint: string): string {
  try {
    return normalizeRelayUrl(endpoint);
  } catch {
    throw invalidResponse('has an ill-formed endpoint');
  }
}
