import { searchableWords } from '../core/words.js';
import type { EntryRow } from './entries.js';
import { NOT_EXPIRED } from './expiries.js';
import type { Sql } from './sql.js';

/** Each statement starts a segment of the index, which is merged again and again. So messages wait to go in together. */
const MAX_UNINDEXED = 1000;

/** The full-text index of the history. */
export class WordIndex {
  #hasAdded = false;

  constructor(private readonly sql: Sql) {}

  /** A store that is encrypted by value has none, since an index could be read without the key. */
  get exists(): boolean {
    return !this.sql.isEncryptedByValue;
  }

  /** Gives the words, which the caller stores with the entry's content. A later Unicode may cut the text differently. */
  add({ position, entry }: EntryRow): string | null {
    const words = this.exists && searchableWords(entry);
    if (!words) return null;
    this.sql.run('INSERT INTO unindexed VALUES (?)', position);
    this.#hasAdded = true;
    return words;
  }

  delete(position: number, words: string, conversation: number): void {
    if (this.sql.run('DELETE FROM unindexed WHERE position = ?', position).changes > 0) return;
    const query = `INSERT INTO entry_words (entry_words, rowid, words, conversation)
      VALUES ('delete', CAST(? AS INTEGER), ?, CAST(? AS INTEGER))`;
    this.sql.run(query, position, words, conversation);
  }

  /** Ends an operation. */
  flush(): void {
    if (this.#hasAdded) this.#catchUp(MAX_UNINDEXED);
  }

  /** The positions of the newest messages that have all the phrases, which hold only words and spaces. It is a write. */
  find(phrases: readonly string[], conversation: number | undefined, limit: number, now: number): number[] {
    this.#catchUp(0);
    const terms = phrases.map((phrase) => `words: "${phrase}"`);
    if (conversation !== undefined) terms.push(`conversation: ${conversation}`);
    const query = `SELECT position FROM entry_words CROSS JOIN entries ON position = entry_words.rowid
      WHERE entry_words MATCH ? AND ${NOT_EXPIRED} ORDER BY entry_words.rowid DESC LIMIT ?`;
    return this.sql.all<{ position: number }>(query, terms.join(' AND '), now, limit).map(({ position }) => position);
  }

  #catchUp(tolerated: number): void {
    if (!this.sql.get('SELECT 1 FROM unindexed LIMIT 1 OFFSET ?', tolerated)) return;
    this.sql.run(`INSERT INTO entry_words (rowid, words, conversation) SELECT position, words, conversation
      FROM unindexed CROSS JOIN entries USING (position) CROSS JOIN entry_contents USING (content_id)`);
    this.sql.run('DELETE FROM unindexed');
  }
}
