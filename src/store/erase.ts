import type { Files } from './files.js';
import { rollBack, type Sql } from './sql.js';

const TABLES = `SELECT name FROM pragma_table_list
  WHERE schema = 'main' AND type = 'table' AND name NOT GLOB 'sqlite_*' AND name NOT IN ('counts', 'settings')`;

/**
 * Empties the store of a deleted account. The setting that says so goes last, with what a browser needs to read it, so
 * that the next start finishes after a crash.
 */
export async function eraseStore(sql: Sql, files: Files): Promise<void> {
  for (const id of await files.list()) await files.remove(id);
  try {
    sql.run('BEGIN');
    for (const { name } of sql.all<{ name: string }>(TABLES)) sql.run(`DELETE FROM ${name}`);
    sql.run("INSERT INTO entry_words (entry_words) VALUES ('delete-all')");
    sql.run("DELETE FROM settings WHERE name NOT IN ('deletion', 'encryption')");
    sql.run('UPDATE counts SET count = 0');
    sql.run('COMMIT');
  } catch (error) {
    rollBack(sql);
    throw error;
  }
  sql.tidy();
  sql.run('DELETE FROM settings');
}
