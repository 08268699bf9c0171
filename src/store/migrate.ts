import { SealstreamError } from '../core/errors.js';
import { APPLICATION_ID, MIGRATIONS } from './schema.js';

/** What a migration needs of a database that the platform has just opened. */
export interface Migratable {
  /** Runs any number of statements. */
  exec(script: string): void;
  pragma(name: string, options: { simple: true }): unknown;
}

export function notAStore(): SealstreamError {
  return new SealstreamError('STORE_INVALID', 'The file is not a Sealstream store');
}

/** Brings a database to the current format. One that is foreign, or newer, is refused untouched. */
export function migrate(database: Migratable): void {
  const read = (pragma: string): number => Number(database.pragma(pragma, { simple: true }));
  const isEmpty = read('schema_version') === 0;
  if (!isEmpty && read('application_id') !== APPLICATION_ID) throw notAStore();
  const format = read('user_version');
  if (format > MIGRATIONS.length) {
    throw new SealstreamError(
      'STORE_VERSION',
      `The store has format ${format}, and this release reads up to ${MIGRATIONS.length}. Upgrade sealstream`,
    );
  }
  if (format < MIGRATIONS.length) {
    database.exec(`BEGIN; ${MIGRATIONS.slice(format).join('\n')}
      PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${MIGRATIONS.length}; COMMIT;`);
  }
  database.exec('PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON;');
}
