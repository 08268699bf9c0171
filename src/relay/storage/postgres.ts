import type pg from 'pg';
import { firstValueFrom, retry, Subject, tap, timeout } from 'rxjs';
import { SECOND_MS } from '../../core/durations.js';
import { SealstreamError } from '../../core/errors.js';
import type { Logger } from '../../core/logger.js';
import { reasonOf, unavailable, uncertain } from './failures.js';
import type { RelayEvent, RelayStorage, SqlValue, Table, Transaction } from './port.js';
import { type Channel, channelOf } from './postgres-channel.js';
import { listen } from './postgres-events.js';
import { keyDerivation } from './root-secret.js';
import { migrationsAfter, SCHEMA_VERSION } from './schema.js';

const POOL_SIZE = 10;
const CONNECT_TIMEOUT_MS = 10 * SECOND_MS;
const QUERY_TIMEOUT_MS = 25 * SECOND_MS;
const RELISTEN_WAIT_MS = SECOND_MS / 2;
/** "SLRY". */
const MIGRATION_LOCK = 0x534c5259;

/**
 * A commit is on disk whatever the server's default, and a node that froze does not keep its locks. Mailboxes fill
 * faster than statistics are gathered, so a scan that was planned for an empty table must not stay in the cache.
 */
const SESSION_SETTINGS = `SET idle_in_transaction_session_timeout = '20s'; SET enable_seqscan = off; SET jit = off;
  SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`;

/** Restoring a dump creates the tables anew: under another object id, and in another transaction. */
const LOCATION = `SELECT current_schema() AS schema, concat(oid, ' ', xmin) AS "copyId"
  FROM pg_type WHERE typrelid = to_regclass('relay')`;

const prepared = new Map<string, { name: string; text: string }>();

async function query<Row>(on: pg.Pool | pg.PoolClient, statement: string, params: readonly SqlValue[]): Promise<Row[]> {
  let count = 0;
  const named = prepared.get(statement) ?? {
    name: `s${prepared.size}`,
    text: statement.replace(/\?/g, () => `$${++count}`),
  };
  prepared.set(statement, named);
  try {
    return (await on.query({ ...named, values: [...params] })).rows as Row[];
  } catch (error) {
    throw unavailable(error);
  }
}

/** Any number of rows in one statement. */
async function insert<Row>(client: pg.PoolClient, table: Table<Row>, rows: readonly Row[]): Promise<void> {
  if (rows.length === 0) return;
  const source = `SELECT ${table.columns.join(', ')} FROM json_populate_recordset(NULL::${table.name}, ?)`;
  const records = rows.map((row) =>
    Object.fromEntries(table.fields.map((field, at) => [table.columns[at] ?? field, row[field]] as const)),
  );
  await query(client, table.insertion(source), [JSON.stringify(records)]);
}

async function inTransaction<T>(pool: pg.Pool, work: (client: pg.PoolClient) => Promise<T>): Promise<T> {
  const failWith = (wrap: (cause: unknown) => Error) => (cause: unknown) => Promise.reject(wrap(cause));
  const client = await pool.connect().catch(failWith(unavailable));
  let isBroken = false;
  try {
    await client.query('BEGIN ISOLATION LEVEL READ COMMITTED').catch(failWith(unavailable));
    const value = await work(client);
    await client.query('COMMIT').catch(failWith(uncertain));
    return value;
  } catch (error) {
    // After a failure of the database, the connection is dropped, which rolls back too.
    const isRefusal = error instanceof SealstreamError && error.cause === undefined;
    isBroken = !isRefusal || !(await client.query('ROLLBACK').catch(() => false));
    throw error;
  } finally {
    client.release(isBroken);
  }
}

/** Nodes that start together take turns, and the later ones find nothing to do. */
async function migrate(client: pg.PoolClient): Promise<void> {
  await client.query(`SELECT pg_advisory_xact_lock(${MIGRATION_LOCK}, hashtext(current_schema()));
    CREATE TABLE IF NOT EXISTS relay_schema (version INTEGER PRIMARY KEY)`);
  const { rows } = await client.query<{ version: number | null }>('SELECT MAX(version) AS version FROM relay_schema');
  for (const step of migrationsAfter(rows[0]?.version ?? 0)) {
    await client.query(step.replaceAll(' WITHOUT ROWID', '').replaceAll(' TEXT', ' TEXT COLLATE "C"'));
  }
  await client.query(`INSERT INTO relay_schema VALUES (${SCHEMA_VERSION}) ON CONFLICT DO NOTHING`);
}

function write<T>(pool: pg.Pool, work: (tx: Transaction) => Promise<T>, channel?: Channel): Promise<T> {
  return inTransaction(pool, async (client) => {
    const events: RelayEvent[] = [];
    const value = await work({
      all: (statement, ...params) => query(client, statement, params),
      insert: (table, rows) => insert(client, table, rows),
      lock: async (statement, ...params) => void (await query(client, `${statement} FOR UPDATE`, params)),
      publish: (event) => events.push(event),
    });
    const notify = 'SELECT pg_notify(?, payload) FROM unnest(CAST(? AS TEXT[])) AS payload';
    if (channel && events.length > 0) await query(client, notify, [channel.name, channel.payloadsOf(events)]);
    return value;
  });
}

async function prepare(pool: pg.Pool): Promise<{ channel: Channel; copyId: string }> {
  await inTransaction(pool, migrate);
  const derive = await keyDerivation({
    all: (statement, ...params) => query(pool, statement, params),
    write: (work) => write(pool, work),
  });
  const [{ schema, copyId }] = (await query(pool, LOCATION, [])) as [{ schema: string; copyId: string }];
  return { channel: channelOf(derive, schema), copyId };
}

/** The engine for any number of nodes. It outlasts a restart of the server, and fails requests meanwhile. */
export async function openPostgresStorage(url: string, logger: Logger): Promise<RelayStorage> {
  const { default: driver } = await import('pg');
  const types = new driver.TypeOverrides();
  // Every BIGINT of ours is a safe integer.
  types.setTypeParser(driver.types.builtins.INT8, Number);
  const config = { connectionString: url, connectionTimeoutMillis: CONNECT_TIMEOUT_MS, keepAlive: true, types };
  const pool = new driver.Pool({
    ...config,
    max: POOL_SIZE,
    query_timeout: QUERY_TIMEOUT_MS,
    // eslint-disable-next-line @typescript-eslint/no-misused-promises -- the pool awaits it, though its types say void
    onConnect: (client) => client.query(SESSION_SETTINGS),
  });
  // A lost connection fails its next query, which is where it is dealt with.
  pool.on('error', () => undefined).on('connect', (client) => client.on('error', () => undefined));

  const { channel, copyId } = await prepare(pool).catch(async (error: unknown) => {
    await pool.end();
    if (error instanceof SealstreamError && error.code === 'STORE_VERSION') throw error;
    const reason = reasonOf(error instanceof SealstreamError ? error.cause : error);
    throw new SealstreamError('STORE_FAILED', `Cannot open the PostgreSQL database: ${reason}`);
  });

  const events$ = new Subject<RelayEvent>();
  let isListening = false;
  const listening = listen(driver.Client, config, channel)
    .pipe(
      tap({ next: () => (isListening = true), finalize: () => (isListening = false) }),
      tap({ error: (error) => logger.warn({ reason: reasonOf(error) }, 'Lost the notifications of PostgreSQL') }),
      retry({ delay: RELISTEN_WAIT_MS }),
    )
    .subscribe(events$);
  // Ephemeral messages are lost until we listen. All else is caught up with, so a slow start is no failure.
  await firstValueFrom(events$.pipe(timeout(CONNECT_TIMEOUT_MS))).catch(() => undefined);

  return {
    events$,
    isListening: () => isListening,
    copyId,
    all: (statement, ...params) => query(pool, statement, params),
    write: (work) => write(pool, work, channel),
    async close() {
      listening.unsubscribe();
      events$.complete();
      if (!pool.ending) await pool.end();
    },
  };
}
