import type { Bytes } from '../core/bytes.js';
import { SealstreamError } from '../core/errors.js';
import { parseJson } from '../wire/codec.js';

export type SqlValue = string | number | Bytes | null;

/**
 * One owner's connection to SQLite, which the platform supplies. Each call runs one statement, at once. Every failure
 * is `STORE_FAILED`, so that none passes for a bad message, and after `close()` every call is `CLIENT_CLOSED`.
 */
export interface Sql {
  /** The values that `secrets.ts` names are encrypted one by one. SQL cannot compare, sort or index them. */
  readonly isEncryptedByValue?: boolean;
  run(query: string, ...params: SqlValue[]): { changes: number; lastInsertRowid: number };
  get<Row>(query: string, ...params: SqlValue[]): Row | undefined;
  all<Row>(query: string, ...params: SqlValue[]): Row[];
  /** Clears deleted rows out of the store's files, and gives their space back. It is called between transactions. */
  tidy(): void;
  /** Rolls back what is not committed, and lets the next owner in. */
  close(): void;
}

export function storeFailed(cause: unknown): SealstreamError {
  // SQLite's messages name tables and conditions, never values.
  const reason = cause instanceof Error ? `: ${cause.message}` : '';
  return new SealstreamError('STORE_FAILED', `The store could not be read or written${reason}`, {
    cause,
    retryable: true,
  });
}

export function rollBack(sql: Sql): void {
  try {
    sql.run('ROLLBACK');
  } catch {
    // No transaction was open, or SQLite has rolled it back already, as it does on a full disk.
  }
}

/** Reads a JSON column. The parser's own error would quote the row, so it is replaced. */
export function fromJson<T>(json: string): T {
  const value = parseJson(json);
  if (value === undefined) throw storeFailed(new Error('a row is damaged'));
  return value as T;
}

/** SQLite ends a text at a NUL, and cannot tell halves of surrogate pairs apart. JSON escapes both. */
export const escapedText = (text: string): string => JSON.stringify(text).slice(1, -1);
export const unescapedText = (column: string): string | undefined => parseJson(`"${column}"`) as string | undefined;
