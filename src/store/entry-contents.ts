import type { StoredEntry } from '../protocol/history.js';
import { Counts } from './counts.js';
import type { EntryRow } from './entries.js';
import type { Sql } from './sql.js';
import { WordIndex } from './word-index.js';

/** What must be gone once a message is erased. */
export interface EntryContent {
  readonly body: StoredEntry['body'];
  readonly attachments?: StoredEntry['message']['attachments'];
}

/**
 * The bodies of the history. When a row grows or is deleted, SQLite moves its neighbours to other pages and may leave
 * copies of them behind, which `secure_delete` misses. So rows here are only ever appended and emptied.
 */
export class EntryContentTable {
  constructor(
    private readonly sql: Sql,
    private readonly counts: Counts,
    private readonly words: WordIndex,
  ) {}

  /** Gives its id. */
  add(row: EntryRow): number {
    const { body, message } = row.entry;
    const content = JSON.stringify({ body, attachments: message.attachments } satisfies EntryContent);
    return this.sql.run('INSERT INTO entry_contents VALUES (NULL, ?, ?)', content, this.words.add(row)).lastInsertRowid;
  }

  erase(position: number): void {
    const query = `SELECT content_id AS id, conversation, words, coalesce(octet_length(content), 0) AS bytes
      FROM entries JOIN entry_contents USING (content_id) WHERE position = ?`;
    const row = this.sql.get<{ id: number; conversation: number; words: string | null; bytes: number }>(
      query,
      position,
    );
    if (!row) return;
    if (row.words) this.words.delete(position, row.words, row.conversation);
    this.sql.run('UPDATE entry_contents SET content = NULL, words = NULL WHERE content_id = ?', row.id);
    this.counts.add('erased_bytes', row.bytes + (row.words?.length ?? 0));
  }
}
