import { concatMap, defer, map, type Observable, of, Subject, tap } from 'rxjs';
import type { Bytes } from '../core/bytes.js';
import { hasCode, invalidArgument } from '../core/errors.js';
import type { Runtime } from '../core/runtime.js';
import { runWork } from '../core/work.js';
import { BYTES_TYPE, FIELDS_HEADER } from '../wire/attachments.js';
import { CLOSE_CODES, SOCKET_PATH, SUBPROTOCOL, TOKEN_SUBPROTOCOL_PREFIX } from '../wire/frames.js';
import { type Route, routes, SUSPENDED_STATUS } from '../wire/routes.js';
import { connectionLookup } from './connection-lookup.js';
import { answeredInTime } from './in-time.js';
import type { HttpRequest, HttpResponse, Network, SocketEvent } from './network.js';
import { explainRefusedOrigin } from './origin-check.js';
import { normalizeRelayUrl } from './relay-url.js';
import { decodeResponse } from './responses.js';

/** Gives the device token. `refused` is one that the Relay has turned down, and that must not come again. */
export type GetToken = (refused?: string) => string | Promise<string>;

/** One Relay, as one device reaches it. Each call is cold, and every error is a `SealstreamError`. */
export interface RelayHttp {
  call<Request, Response>(route: Route<Request, Response>, body: Request): Observable<Response>;
  /** Opens the mailbox socket. It errors if the lookup or the token fails. */
  connect(): Observable<SocketEvent>;
  /** What the Relay offers, by the connection lookup. */
  readonly features$: Observable<readonly string[]>;
  /** Emits whenever a call finds that the device is revoked. */
  readonly revoked$: Observable<void>;
  readonly runtime: Runtime;
}

/** What fits both a header and a WebSocket subprotocol. Platforms quote any other token in their errors. */
const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;

function encodeRequest<T>({ method, binary }: Route<T, unknown>, body: T): Pick<HttpRequest, 'headers' | 'body'> {
  if (method === 'GET') return { headers: {} };
  if (binary === 'request') {
    const { bytes, ...fields } = body as { bytes: Bytes };
    return { headers: { 'content-type': BYTES_TYPE, [FIELDS_HEADER]: JSON.stringify(fields) }, body: bytes };
  }
  return {
    headers: { 'content-type': 'application/json', ...(binary && { accept: BYTES_TYPE }) },
    body: JSON.stringify(body),
  };
}

export function relayHttp(options: {
  relayUrl: string;
  network: Network;
  runtime: Runtime;
  getToken: GetToken;
}): RelayHttp {
  const { network, runtime, getToken } = options;
  const relayUrl = normalizeRelayUrl(options.relayUrl);
  const revoked$ = new Subject<void>();
  let refusedAtHandshake: string | undefined;
  let isSuspended = false;

  const inTime = <T>(source$: Observable<T>): Observable<T> => source$.pipe(answeredInTime(runtime.scheduler));

  const token = (refused?: string): Observable<string> =>
    inTime(runWork(() => getToken(refused))).pipe(
      map((value) => {
        if (typeof value === 'string' && TOKEN.test(value)) return value;
        throw invalidArgument('getToken must give a device token: a string with no spaces or separators');
      }),
    );

  function request<T>(baseUrl: string, route: Route<T, unknown>, body: T, bearer?: string): Observable<HttpResponse> {
    const { method, path, access } = route;
    const sent = encodeRequest(route, body);
    const headers = { ...sent.headers, ...(bearer !== undefined && { authorization: `Bearer ${bearer}` }) };
    return defer(() =>
      network.request({ method, url: baseUrl + path, headers, body: sent.body, sealed: access === 'sealed' }),
    );
  }

  const send: typeof request = (...parameters) => inTime(request(...parameters));

  function sendAsDevice<T>(baseUrl: string, route: Route<T, unknown>, body: T): Observable<HttpResponse> {
    const sendWith = (bearer: string): Observable<HttpResponse> => send(baseUrl, route, body, bearer);
    return token().pipe(
      concatMap((first) =>
        sendWith(first).pipe(
          concatMap((response) => (response.status === 401 ? token(first).pipe(concatMap(sendWith)) : of(response))),
        ),
      ),
    );
  }

  const connection$ = inTime(
    request(relayUrl, routes.connection, {}).pipe(explainRefusedOrigin(network, relayUrl)),
  ).pipe(map((response) => decodeResponse(routes.connection.response, response, runtime.wallNow)));
  const lookup$ = connectionLookup(relayUrl, connection$, runtime.scheduler);

  function openSocket(baseUrl: string, bearer: string): Observable<SocketEvent> {
    refusedAtHandshake = undefined;
    const url = baseUrl.replace(/^http/, 'ws') + SOCKET_PATH;
    return network.connect(url, [SUBPROTOCOL, TOKEN_SUBPROTOCOL_PREFIX + bearer]).pipe(
      tap((event) => {
        if (event.type === 'opened') isSuspended = false;
        if (event.type !== 'closed') return;
        isSuspended ||= event.code === CLOSE_CODES.accountSuspended || event.status === SUSPENDED_STATUS;
        if (event.maybeRefused || event.status === 401 || event.status === 403) refusedAtHandshake = bearer;
      }),
    );
  }

  const call: RelayHttp['call'] = (route, body) =>
    lookup$.pipe(
      concatMap(({ baseUrl }) => (route.access === 'device' ? sendAsDevice : send)(baseUrl, route, body)),
      map((response) => decodeResponse(route.response, response, runtime.wallNow)),
      tap({
        next: () => (isSuspended &&= route.access !== 'device'),
        error(error: unknown) {
          isSuspended ||= hasCode(error, 'ACCOUNT_SUSPENDED');
          if (hasCode(error, 'DEVICE_REVOKED')) revoked$.next();
        },
      }),
    );

  return {
    // The Relay cannot tell whose a sealed post is, so a suspended device holds it back itself.
    call: (route, body) =>
      defer(() =>
        isSuspended && route.access === 'sealed'
          ? call(routes.keyStatus, {}).pipe(concatMap(() => call(route, body)))
          : call(route, body),
      ),
    connect: () =>
      lookup$.pipe(
        concatMap(({ baseUrl }) => token(refusedAtHandshake).pipe(concatMap((bearer) => openSocket(baseUrl, bearer)))),
      ),
    features$: lookup$.pipe(map(({ features }) => features)),
    revoked$: revoked$.asObservable(),
    runtime,
  };
}
