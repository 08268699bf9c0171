import { parseJson } from '../wire/codec.js';
import type { Sql, SqlValue } from './sql.js';

type Recipient = string | { groupId: string };

export interface ConversationRow {
  readonly number: number;
  readonly recipient: Recipient;
  readonly unread: number;
  /** The position of its last message, or of the last one that it had. */
  readonly last: number;
}

/** What a write has changed in the history: for each conversation, the positions of its messages. */
export type HistoryChanges = ReadonlyMap<number, ReadonlySet<number>>;

/** The conversations of the history. An operation's changes to their totals are written once, by `flush()`. */
export class ConversationTable {
  readonly #changes = new Map<number, Set<number>>();
  readonly #unread = new Map<number, number>();

  constructor(private readonly sql: Sql) {}

  numberOf(key: string): number | undefined {
    return this.sql.get<{ number: number }>('SELECT number FROM conversations WHERE key = ?', key)?.number;
  }

  keyOf(number: number): string | undefined {
    return this.sql.get<{ key: string }>('SELECT key FROM conversations WHERE number = ?', number)?.key;
  }

  add(key: string, recipient: Recipient): number {
    return this.sql.run('INSERT INTO conversations VALUES (NULL, ?, 0, 0, ?)', key, JSON.stringify(recipient))
      .lastInsertRowid;
  }

  all(): ConversationRow[] {
    return this.#select('');
  }

  some(numbers: readonly number[]): ConversationRow[] {
    return this.#select('WHERE number IN (SELECT value FROM json_each(?))', JSON.stringify(numbers));
  }

  deleteIfEmpty(number: number): void {
    const query =
      'DELETE FROM conversations WHERE number = ? AND NOT EXISTS (SELECT 1 FROM entries WHERE conversation = number)';
    if (this.sql.run(query, number).changes > 0) this.noteChange(number, 0, 0);
  }

  noteChange(number: number, position: number, unread: number): void {
    this.#changes.set(number, (this.#changes.get(number) ?? new Set<number>()).add(position));
    this.#unread.set(number, (this.#unread.get(number) ?? 0) + unread);
  }

  flush(): HistoryChanges {
    const query = `UPDATE conversations SET unread = unread + ?,
      last = coalesce((SELECT max(position) FROM entries WHERE conversation = number), last) WHERE number = ?`;
    for (const [number, unread] of this.#unread) this.sql.run(query, unread, number);
    return this.#changes;
  }

  #select(where: string, ...params: SqlValue[]): ConversationRow[] {
    return this.sql
      .all<ConversationRow & { recipient: string }>(
        `SELECT number, recipient, unread, last FROM conversations ${where}`,
        ...params,
      )
      .flatMap(({ number, unread, last, recipient: json }) => {
        const recipient = parseJson(json) as Recipient | undefined;
        return recipient ? { number, recipient, unread, last } : [];
      });
  }
}
