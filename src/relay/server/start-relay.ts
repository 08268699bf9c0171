import { once } from 'node:events';
import { createServer as createHttpServer, type Server } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { SECOND_MS } from '../../core/durations.js';
import { invalidArgument, SealstreamError } from '../../core/errors.js';
import type { Logger } from '../../core/logger.js';
import { systemRuntime } from '../../core/runtime.js';
import { createRelayCore } from '../core.js';
import { resolveSettings } from '../settings.js';
import { reasonOf } from '../storage/failures.js';
import type { RelayStorage } from '../storage/port.js';
import { type Front, httpListener } from './http.js';
import { createMetrics } from './metrics.js';
import { isLocalHost, type Relay, type RelayOptions, resolveOptions, type ServerOptions } from './options.js';
import { callerAddress } from './proxies.js';
import { upgradeListener } from './websockets.js';

const TIMEOUTS = {
  headersTimeout: 10 * SECOND_MS,
  /** A client gives up on a request after as long. */
  requestTimeout: 30 * SECOND_MS,
  /** Longer than a load balancer's usual minute, so that it never reuses a connection that we are closing. */
  keepAliveTimeout: 65 * SECOND_MS,
  connectionsCheckingInterval: SECOND_MS,
};
/** For a peer that stops reading its response. */
const STALLED_MS = 70 * SECOND_MS;
const SHUTDOWN_GRACE_MS = 5 * SECOND_MS;
/** Room for the clients of a restart, who all come back within a second. */
const CONNECTION_BACKLOG = 4096;

function createServer({ tls }: ServerOptions): Server {
  if (!tls) return createHttpServer(TIMEOUTS);
  try {
    const [cert, key] = [Buffer.from(tls.cert), Buffer.from(tls.key)];
    return createHttpsServer({ ...TIMEOUTS, handshakeTimeout: TIMEOUTS.headersTimeout, cert, key });
  } catch (error) {
    throw invalidArgument(`The TLS certificate and key cannot be used: ${reasonOf(error)}`);
  }
}

async function openStorage(database: string, logger: Required<Logger>): Promise<RelayStorage> {
  if (/^postgres(ql)?:\/\//i.test(database)) {
    return (await import('../storage/postgres.js')).openPostgresStorage(database, logger);
  }
  if (database.includes('://')) throw invalidArgument("The database must be a path, ':memory:' or a postgres:// URL");
  return (await import('../storage/sqlite.js')).openSqliteStorage(database);
}

async function listen(server: Server, { host, port, tls }: ServerOptions): Promise<string> {
  try {
    await once(server.listen({ host, port, backlog: CONNECTION_BACKLOG }), 'listening');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') {
      throw new SealstreamError('ADDRESS_IN_USE', `Port ${port} on ${host} is in use: choose another, or 0 for any`);
    }
    throw invalidArgument(`Cannot listen on port ${port} of ${host}: ${reasonOf(error)}`);
  }
  const name = host.includes(':') ? `[${host}]` : host;
  return `${tls ? 'https' : 'http'}://${name}:${(server.address() as AddressInfo).port}`;
}

/** Starts a Relay, and resolves once it listens. It rejects with a `SealstreamError` that names what is wrong. */
export async function startRelay(given: RelayOptions = {}): Promise<Relay> {
  const options = resolveOptions(given);
  const { logger } = resolveSettings(options);
  const addressOf = callerAddress(options.trustedProxies);
  const server = createServer(options).setTimeout(STALLED_MS);
  const metrics = createMetrics();

  const storage = await openStorage(options.database, logger);
  const closeStorage = async (error: unknown): Promise<never> => {
    await storage.close();
    throw error;
  };
  const core = await createRelayCore({
    storage,
    runtime: systemRuntime,
    settings: options,
    count: metrics.count,
  }).catch(closeStorage);
  const front: Front = { core, storage, options, metrics, logger, addressOf, isClosing: () => !server.listening };
  server.on('request', httpListener(front)).on('upgrade', upgradeListener(front));
  const url = await listen(server, options).catch((error: unknown) => core.close().then(() => closeStorage(error)));

  server.on('error', (error) => logger.error({ reason: reasonOf(error) }, 'Could not accept a connection'));
  logger.info({ url }, 'The Relay is listening');
  if (!isLocalHost(options.host) && !options.tls && options.trustedProxies.length === 0) {
    logger.warn({}, 'Device tokens travel in the clear: give the Relay a TLS certificate, or name its TLS proxy');
  }

  async function shutDown(): Promise<void> {
    const deadline = setTimeout(() => server.closeAllConnections(), SHUTDOWN_GRACE_MS);
    await Promise.all([new Promise((resolve) => server.close(resolve)), core.close()]);
    clearTimeout(deadline);
    await storage.close();
    logger.info({}, 'The Relay has stopped');
  }

  let closing: Promise<void> | undefined;
  return { url, close: () => (closing ??= shutDown()) };
}
