import type { StoredEntry } from '../protocol/history.js';
import { parseJson } from '../wire/codec.js';
import { ConversationTable } from './conversations.js';
import { type EntryContent, EntryContentTable } from './entry-contents.js';
import { NOT_EXPIRED } from './expiries.js';
import { escapedText, type Sql, type SqlValue } from './sql.js';

/** A message of the history, and where it stands. */
export interface EntryRow {
  /** Its place in the order in which this device took messages in. It follows the time, so that histories can merge. */
  readonly position: number;
  readonly conversation: number;
  readonly isUnread: boolean;
  readonly entry: StoredEntry;
}

/** Names one of this account's messages as a receipt does. */
export const sentAs = (deviceId: number, clientMessageId: string): string =>
  `${deviceId}.${escapedText(clientMessageId)}`;

/**
 * The messages of the history. One that is removed or has expired leaves its id and its position behind, so that it
 * cannot come back, and still serves as a cursor. A damaged row counts as such a one.
 */
export class EntryTable {
  #lastPosition: number | undefined;

  constructor(
    private readonly sql: Sql,
    private readonly conversations: ConversationTable,
    private readonly contents: EntryContentTable,
  ) {}

  /** 0 if the history has never held a message. */
  lastPosition(): number {
    return (this.#lastPosition ??=
      this.sql.get<{ last: number | null }>('SELECT max(position) AS last FROM entries')?.last ?? 0);
  }

  /** Also of a message that is gone. */
  positionOf(messageId: string): number | undefined {
    return this.sql.get<{ position: number }>('SELECT position FROM entries WHERE message_id = ?', messageId)?.position;
  }

  freePositionFrom(position: number): number {
    while (this.sql.get('SELECT 1 FROM entries WHERE position = ?', position)) position++;
    return position;
  }

  find(messageId: string): EntryRow | undefined {
    return this.#select('message_id = ?', messageId)[0];
  }

  findSent(name: string): EntryRow[] {
    return this.#select('sent_as = ?', name);
  }

  at(positions: readonly number[]): EntryRow[] {
    return this.#select('position IN (SELECT value FROM json_each(?)) ORDER BY position', JSON.stringify(positions));
  }

  /** The positions of a conversation's last messages before `before`, newest first. */
  latest(conversation: number, before: number, limit: number, now: number): number[] {
    const query = `SELECT position FROM entries WHERE conversation = ? AND position < ? AND ${NOT_EXPIRED} ORDER BY position DESC LIMIT ?`;
    return this.sql.all<{ position: number }>(query, conversation, before, now, limit).map(({ position }) => position);
  }

  unread(conversation: number, after: number, limit: number): EntryRow[] {
    return this.#select(
      'unread AND conversation = ? AND position > ? ORDER BY position LIMIT ?',
      conversation,
      after,
      limit,
    );
  }

  unreadWith(conversation: number, clientMessageId: string): EntryRow[] {
    const where = "unread AND conversation = ? AND json_valid(record) AND record -> '$.message.clientMessageId' = ?";
    return this.#select(where, conversation, JSON.stringify(clientMessageId));
  }

  /** The next positions in all conversations, oldest first. */
  following(after: number, limit: number): number[] {
    const query =
      'SELECT position FROM entries WHERE position > ? AND conversation IS NOT NULL ORDER BY position LIMIT ?';
    return this.sql.all<{ position: number }>(query, after, limit).map(({ position }) => position);
  }

  /** Like `latest`, in all conversations. */
  preceding(before: number, limit: number, now: number): number[] {
    const query = `SELECT position FROM entries WHERE position < ? AND +conversation IS NOT NULL AND ${NOT_EXPIRED} ORDER BY position DESC LIMIT ?`;
    return this.sql.all<{ position: number }>(query, before, now, limit).map(({ position }) => position);
  }

  add(row: EntryRow): void {
    const { position, conversation, isUnread, entry } = row;
    const { id, sender, clientMessageId, attachments = [] } = entry.message;
    const name = entry.state ? sentAs(sender.deviceId, clientMessageId) : null;
    const query = 'INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)';
    this.sql.run(query, position, id, conversation, Number(isUnread), name, recordOf(entry), this.contents.add(row));
    this.#lastPosition = Math.max(this.lastPosition(), position);
    for (const file of attachments) this.sql.run('INSERT OR IGNORE INTO entry_files VALUES (?, ?)', file.id, position);
    this.conversations.noteChange(conversation, position, Number(isUnread));
  }

  markRead({ position, conversation }: EntryRow): void {
    const { changes } = this.sql.run('UPDATE entries SET unread = 0 WHERE position = ? AND unread', position);
    this.conversations.noteChange(conversation, position, -changes);
  }

  /** Also reaches damaged rows, which would keep a conversation unread for good. */
  markAllRead(conversation: number, upTo: number): void {
    const query = 'UPDATE entries SET unread = 0 WHERE unread AND conversation = ? AND position <= ?';
    const { changes } = this.sql.run(query, conversation, upTo);
    if (changes > 0) this.conversations.noteChange(conversation, 0, -changes);
  }

  replace(before: EntryRow, entry: StoredEntry): void {
    const { position, conversation } = before;
    this.sql.run('UPDATE entries SET record = ? WHERE position = ?', recordOf(entry), position);
    if (entry.body !== before.entry.body || entry.retracted !== before.entry.retracted) {
      this.contents.erase(position);
      this.sql.run(
        'UPDATE entries SET content_id = ? WHERE position = ?',
        this.contents.add({ ...before, entry }),
        position,
      );
    }
    if (entry.retracted) this.#releaseFiles(before);
    this.conversations.noteChange(conversation, position, 0);
  }

  /** Gives the row as it was. */
  remove(position: number): EntryRow | undefined {
    const [row] = this.#select('position = ?', position);
    const query = 'SELECT conversation, unread FROM entries WHERE position = ? AND conversation IS NOT NULL';
    const place = this.sql.get<{ conversation: number; unread: number }>(query, position);
    if (!place) return undefined;
    this.contents.erase(position);
    const emptied = 'conversation = NULL, unread = 0, sent_as = NULL, record = NULL, content_id = NULL';
    this.sql.run(`UPDATE entries SET ${emptied} WHERE position = ?`, position);
    if (row) this.#releaseFiles(row);
    this.conversations.noteChange(place.conversation, position, -place.unread);
    return row;
  }

  /** Lets a message that was removed be added again. */
  forgetRemoved(messageId: string): void {
    this.sql.run('DELETE FROM entries WHERE message_id = ? AND conversation IS NULL', messageId);
  }

  #releaseFiles({ position, entry }: EntryRow): void {
    for (const { id } of entry.message.attachments ?? [])
      this.sql.run('DELETE FROM entry_files WHERE file_id = ? AND position = ?', id, position);
  }

  #select(where: string, ...params: SqlValue[]): EntryRow[] {
    type Row = { position: number; conversation: number; unread: number; record: string; content: string };
    const query = `SELECT position, conversation, unread, record, content
      FROM entries CROSS JOIN entry_contents USING (content_id) WHERE ${where}`;
    return this.sql.all<Row>(query, ...params).flatMap((row) => {
      const [record, content] = [
        parseJson(row.record) as StoredEntry | undefined,
        parseJson(row.content) as EntryContent | undefined,
      ];
      if (!record?.message || !content) return [];
      const entry = Object.assign(record, { body: content.body });
      if (content.attachments) entry.message.attachments = content.attachments;
      return { position: row.position, conversation: row.conversation, isUnread: row.unread !== 0, entry };
    });
  }
}

/** All but the {@link EntryContent}. */
function recordOf(entry: StoredEntry): string {
  return JSON.stringify({ ...entry, body: undefined, message: { ...entry.message, attachments: undefined } });
}
