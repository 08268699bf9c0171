import type { Sql } from './sql.js';

/** Which attachments of the history lie whole beside the store. */
export class KeptFileTable {
  constructor(private readonly sql: Sql) {}

  /** Whether a message of the history names the file. */
  isNamed(fileId: string): boolean {
    return !!this.sql.get('SELECT 1 FROM entry_files WHERE file_id = ?', fileId);
  }

  has(fileId: string): boolean {
    return !!this.sql.get('SELECT 1 FROM kept_files WHERE file_id = ?', fileId);
  }

  /** False if no message names it. */
  add(fileId: string): boolean {
    return this.isNamed(fileId) && !!this.sql.run('REPLACE INTO kept_files VALUES (?)', fileId);
  }

  delete(fileId: string): void {
    this.sql.run('DELETE FROM kept_files WHERE file_id = ?', fileId);
  }
}
