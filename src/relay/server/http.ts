import type { IncomingMessage, RequestListener } from 'node:http';
import { SealstreamError } from '../../core/errors.js';
import type { Logger } from '../../core/logger.js';
import { isLoopback } from '../addresses.js';
import { isSameSecret } from '../auth/secrets.js';
import type { RelayCore, RelayResponse } from '../contract.js';
import { failure, ok } from '../responses.js';
import { bearerToken, routeNameOf } from '../router.js';
import type { Reader } from '../storage/port.js';
import { bodyReader } from './bodies.js';
import type { Metrics } from './metrics.js';
import { isLocalHost, type ServerOptions } from './options.js';

/** What the HTTP and WebSocket fronts stand on. */
export interface Front {
  readonly core: RelayCore;
  readonly storage: Reader;
  readonly options: ServerOptions;
  readonly metrics: Metrics;
  readonly logger: Required<Logger>;
  readonly addressOf: (request: IncomingMessage) => string;
  readonly isClosing: () => boolean;
}

const PREFLIGHT: RelayResponse = {
  status: 200,
  headers: {
    'access-control-allow-methods': 'GET, POST',
    'access-control-allow-headers': 'authorization, content-type',
    'access-control-max-age': '7200',
  },
  body: '',
};

/** A proxy may pass its path prefix on, so all before `/v1/` is dropped. */
export function pathOf({ url = '' }: IncomingMessage): string {
  const [path = ''] = url.split('?', 1);
  return path.slice(Math.max(0, path.lastIndexOf('/v1/')));
}

function corsHeaders({ corsOrigins }: ServerOptions, origin = ''): Record<string, string> | undefined {
  if (corsOrigins.length === 0) return undefined;
  if (!corsOrigins.includes(origin)) return { vary: 'origin' };
  return { vary: 'origin', 'access-control-allow-origin': origin, 'access-control-expose-headers': 'retry-after' };
}

/** A forwarded request only seems to come from loopback. */
function mayReadMetrics({ metricsToken }: ServerOptions, { headers, socket }: IncomingMessage): boolean {
  if (metricsToken !== undefined) return isSameSecret(bearerToken(headers.authorization) ?? '', metricsToken);
  return isLoopback(socket.remoteAddress ?? '') && !headers['x-forwarded-for'] && !headers.forwarded;
}

/**
 * A web page can point a name of its own at 127.0.0.1, and a proxy that nobody named forwards the public's requests.
 * Neither may reach a registration that is open only because the Relay is local.
 */
function checkHost({ registration }: ServerOptions, { headers: { host } }: IncomingMessage): void {
  if (registration !== undefined || host === undefined) return;
  if (
    isLocalHost(
      host
        .toLowerCase()
        .replace(/:\d+$/, '')
        .replace(/^\[(.*)\]$/, '$1'),
    )
  )
    return;
  throw new SealstreamError(
    'INVALID_REQUEST',
    'This Relay answers only to a loopback address, until its operator chooses who may register',
  );
}

export function httpListener(front: Front): RequestListener {
  const { core, storage, options, metrics, logger } = front;
  const readBody = bodyReader();
  let probe: Promise<unknown> | undefined;

  async function answer(request: IncomingMessage, method: string, path: string): Promise<RelayResponse> {
    if (method === 'OPTIONS') return PREFLIGHT;
    if (path === '/healthz') {
      // Anyone may ask, at any rate, so those who ask together share one query.
      await (probe ??= storage.all('SELECT id FROM relay').finally(() => (probe = undefined)));
      return ok({ status: 'ok' });
    }
    checkHost(options, request);
    if (path === '/metrics') {
      if (mayReadMetrics(options, request)) return metrics.report();
      throw new SealstreamError('UNAUTHORIZED', "Metrics need the Relay's metrics token");
    }
    const [{ headers }, address] = [request, front.addressOf(request)];
    return core.handle({ method, path, headers, address, readBody: (maxBytes) => readBody(request, maxBytes) });
  }

  return (request, response) => {
    const startedAt = performance.now();
    const [method, path] = [request.method ?? '', pathOf(request)];
    void answer(request, method, path)
      .catch((error: unknown) => failure(error, logger))
      .then(({ status, headers, body }) => {
        if (front.isClosing()) response.setHeader('connection', 'close');
        const bytes = Buffer.from(body);
        const cors = corsHeaders(options, request.headers.origin);
        response.writeHead(status, { ...headers, ...cors, 'content-length': bytes.length }).end(bytes);
        const [route, durationMs] = [routeNameOf(method, path) ?? 'other', performance.now() - startedAt];
        metrics.answered(route, status, durationMs);
        logger.debug({ route, status, durationMs }, 'Answered a request');
      });
  };
}
