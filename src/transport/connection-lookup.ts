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
import { PROTOCOL_VERSION } from '../wire/limits.js';
import { LOOKUP_FALLBACK_MS, LOOKUP_FRESH_MS } from './limits.js';
import { normalizeRelayUrl } from './relay-url.js';
import { invalidResponse } from './responses.js';

interface Connection {
  readonly protocolVersion: number;
  readonly endpoint?: string;
}

/** The base URL for requests and sockets, cached by H3. Those who ask at the same time share one request. */
export function connectionLookup(
  relayUrl: string,
  request$: Observable<Connection>,
  clock: TimestampProvider,
): Observable<string> {
  let cached: { baseUrl: string; at: number } | undefined;
  const ageMs = ({ at }: { at: number }): number => clock.now() - at;

  const lookup$ = request$.pipe(
    map((connection) => baseUrlOf(relayUrl, connection)),
    tap((baseUrl) => (cached = { baseUrl, at: clock.now() })),
    catchError((error: unknown) =>
      hasCode(error, 'RELAY_UNREACHABLE') && cached && ageMs(cached) <= LOOKUP_FALLBACK_MS
        ? of(cached.baseUrl)
        : throwError(() => error),
    ),
    // It replays, for a caller who asks while the answer is being handed out.
    share({ connector: () => new ReplaySubject<string>(1) }),
  );
  return defer(() => (cached && ageMs(cached) < LOOKUP_FRESH_MS ? of(cached.baseUrl) : lookup$));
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
