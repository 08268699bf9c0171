import type { IncomingMessage, RequestListener } from 'node:http';
import { SealstreamError } from '../../core/errors.js';
import { free } from '../../core/free.js';
import type { Logger } from '../../core/logger.js';
import { ORIGIN_PATH } from '../../wire/connection.js';
import { isSameSecret } from '../auth/secrets.js';
import type { RelayCore, RelayResponse } from '../contract.js';
import { busy, failure, ok } from '../responses.js';
import { bearerToken, routeNameOf } from '../router.js';
import { asBytes, asText, bodyReader } from './bodies.js';
import { corsHeaders, originVerdict, PREFLIGHT } from './cors.js';
import { downloadGate } from './downloads.js';
import type { Health } from './health.js';
import { isDirectFromLoopback, refusalOfOutsider } from './local-callers.js';
import type { Metrics } from './metrics.js';
import type { ServerOptions } from './options.js';

/** What the HTTP and WebSocket fronts stand on. */
export interface Front {
  readonly core: RelayCore;
  readonly health: Health;
  readonly options: ServerOptions;
  readonly metrics: Metrics;
  readonly logger: Required<Logger>;
  readonly addressOf: (request: IncomingMessage) => string;
  readonly isClosing: () => boolean;
}

const HEALTH_PATH = '/healthz';

/** A proxy may pass its path prefix on, so that is dropped. */
export function pathOf({ url = '' }: IncomingMessage): string {
  const [path = ''] = url.split('?', 1);
  return path.endsWith(HEALTH_PATH) ? HEALTH_PATH : path.slice(Math.max(0, path.lastIndexOf('/v1/')));
}

function mayReadMetrics({ metricsToken }: ServerOptions, request: IncomingMessage): boolean {
  if (metricsToken === undefined) return isDirectFromLoopback(request);
  return isSameSecret(bearerToken(request.headers.authorization) ?? '', metricsToken);
}

export function httpListener(front: Front): RequestListener {
  const { core, health, options, metrics, logger } = front;
  // Parts have a budget of their own, so that slow storage for attachments holds up no mail.
  const [readText, readPart] = [bodyReader(asText), bodyReader(asBytes)];
  const admitDownload = downloadGate();

  async function answer(request: IncomingMessage, method: string, path: string): Promise<RelayResponse> {
    const { headers } = request;
    if (method === 'OPTIONS') return PREFLIGHT;
    const outsider = refusalOfOutsider(options, request);
    if (outsider) throw outsider;
    if (path === ORIGIN_PATH) return originVerdict(options.corsOrigins, headers.origin);
    if (path === HEALTH_PATH) return health.check().then(() => ok({ status: 'ok' }));
    if (path === '/metrics') {
      if (mayReadMetrics(options, request)) return metrics.report();
      throw new SealstreamError('UNAUTHORIZED', "Metrics need the Relay's metrics token");
    }
    const address = front.addressOf(request);
    // Deferred, so that `answered` exists by the time that the core asks for the body.
    const answered: Promise<RelayResponse> = Promise.resolve().then(() =>
      core.handle({
        method,
        path,
        headers,
        address,
        readBody: (maxBytes) => readText(request, maxBytes, answered),
        readBytes: (maxBytes) => readPart(request, maxBytes, answered),
      }),
    );
    if ((await answered).status === 503) health.noteFailure();
    return answered;
  }

  return (request, response) => {
    const startedAt = performance.now();
    const [method, path] = [request.method ?? '', pathOf(request)];
    const route = routeNameOf(method, path) ?? 'other';
    const isAdmitted = route !== 'downloadPart' || admitDownload(request, response);
    void (isAdmitted ? answer(request, method, path) : Promise.reject(busy()))
      .catch((error: unknown) => failure(error, logger))
      .then(({ status, headers, body, bytes = Buffer.from(body) }) => {
        if (front.isClosing()) response.setHeader('connection', 'close');
        const cors = corsHeaders(options.corsOrigins, request.headers.origin);
        response
          .writeHead(status, { ...headers, ...cors, 'content-length': bytes.length })
          .end(bytes, route === 'downloadPart' ? () => free(bytes) : undefined);
        const durationMs = performance.now() - startedAt;
        metrics.answered(route, status, durationMs);
        logger.debug({ route, status, durationMs }, 'Answered a request');
      });
  };
}
