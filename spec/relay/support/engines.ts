import { randomUUID } from 'node:crypto';
import { openPostgresStorage } from '../../../src/relay/storage/postgres.js';
import { openSqliteStorage } from '../../../src/relay/storage/sqlite.js';
import { quiet } from './server.js';

/** Set by `npm run test:postgres`, which runs the suites of spec/relay/core on its own cluster. */
const cluster = process.env.TEST_POSTGRES_URL;

/** The URL of a new, empty database in that cluster. */
export async function createDatabase() {
  if (!cluster) throw new Error('Run this with npm run test:postgres');
  const { default: pg } = await import('pg');
  const name = `test_${randomUUID().replaceAll('-', '')}`;
  const admin = new pg.Client(`${cluster}/postgres`);
  await admin.connect();
  await admin.query(`CREATE DATABASE ${name}`);
  await admin.end();
  return `${cluster}/${name}`;
}

export async function openStorage() {
  if (!cluster) return openSqliteStorage(':memory:');
  return openPostgresStorage(await createDatabase(), quiet);
}
