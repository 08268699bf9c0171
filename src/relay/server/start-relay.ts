import { SECOND_MS } from '../../core/durations.js';
import { invalidArgument } from '../../core/errors.js';
import type { Logger } from '../../core/logger.js';
import { systemRuntime } from '../../core/runtime.js';
import { createRelayCore } from '../core.js';
import { resolveSettings } from '../settings.js';
import { reasonOf } from '../storage/failures.js';
import type { RelayStorage } from '../storage/port.js';
import { openPostgresStorage } from '../storage/postgres.js';
import { openSqliteStorage } from '../storage/sqlite.js';
import { createHealth } from './health.js';
import { type Front, httpListener } from './http.js';
import { createServer, listen } from './listener.js';
import { createMetrics } from './metrics.js';
import { isLocalHost, isPostgres, type ManagedRelay, type RelayOptions, resolveOptions } from './options.js';
import { openPartStorage } from './part-storage.js';
import { callerAddress } from './proxies.js';
import { upgradeListener } from './websockets.js';

const SHUTDOWN_GRACE_MS = 5 * SECOND_MS;

async function openStorage(database: string, logger: Required<Logger>): Promise<RelayStorage> {
  if (isPostgres(database)) return openPostgresStorage(database, logger);
  if (database.includes('://')) throw invalidArgument("The database must be a path, ':memory:' or a postgres:// URL");
  return openSqliteStorage(database);
}

/** Starts a Relay, and resolves once it listens. It rejects with a `SealstreamError` that names what is wrong. */
export async function startRelay(given: RelayOptions = {}): Promise<ManagedRelay> {
  const options = resolveOptions(given);
  const { logger } = resolveSettings(options);
  const addressOf = callerAddress(options.trustedProxies);
  const server = createServer(options);
  const metrics = createMetrics();

  const attachments = await openPartStorage(options);
  const storage = await openStorage(options.database, logger);
  const closeStorage = async (error: unknown): Promise<never> => {
    await storage.close();
    throw error;
  };
  const core = await createRelayCore({
    storage,
    parts: attachments.parts,
    runtime: systemRuntime,
    settings: options,
    count: metrics.count,
  }).catch(closeStorage);
  const health = createHealth(storage);
  const front: Front = { core, health, options, metrics, logger, addressOf, isClosing: () => !server.listening };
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
    await attachments.close?.();
    logger.info({}, 'The Relay has stopped');
  }

  let closing: Promise<void> | undefined;
  return { url, accounts: core.accounts, close: () => (closing ??= shutDown()) };
}
