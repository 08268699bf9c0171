import type { Bytes } from '../core/bytes.js';
import type { Pointer } from '../protocol/attachments.js';
import { messageIdOf } from '../protocol/ids.js';
import { parseJson } from '../wire/codec.js';
import type { DeviceAddress } from '../wire/mailbox.js';
import type { Counts } from './counts.js';
import { escapedText, type Sql, type SqlValue } from './sql.js';

/** What the Relay has said so far of the posts that count. Null: some post left the field out. */
export interface Tally {
  readonly devices: number;
  readonly duplicate?: boolean | null;
  readonly expiresAt?: number | null;
  readonly skipped?: readonly { readonly account: string; readonly code: string }[];
  readonly skippedDevices?: readonly { readonly account: string; readonly deviceId: number }[];
}

/** A point in time, by each clock that can tell how long ago it was. */
export interface Moment {
  readonly wall: number;
  readonly relay: number;
  /** A monotonic reading, and the start of the client that took it. It means nothing to a later one. */
  readonly monotonic: number;
  readonly run: number;
  /** Whether `relay` may be long out of date. */
  readonly isUnconfirmed?: true;
}

/** When a message becomes worthless. */
export interface Deadline {
  readonly since: Moment;
  readonly withinMs: number;
}

/** The order of a send's states. A receipt can still come for a send that we gave up on, and it knows better. */
export const PROGRESS: readonly Send['state'][] = ['pending', 'sent', 'failed', 'delivered', 'read', 'viewed'];

const SENDS_PER_READ = 1000;
/** A record grows by about this much when its send ends. Rows that grow split their pages, which a commit pays for. */
const ROOM_FOR_RESULT = ' '.repeat(48);

/** An attachment, without its key or its name. */
export type SentFile = Pick<Pointer, 'id' | 'size'>;

/** One send of the app. */
export interface Send {
  readonly serial: number;
  readonly clientMessageId: string;
  readonly to: { readonly account: string; readonly accountId: string } | { readonly groupId: string };
  /** Stands for the recipient, the body and the attachments. */
  readonly tag: string;
  readonly sentAt: number;
  readonly state: 'pending' | 'sent' | 'delivered' | 'read' | 'viewed' | 'failed';
  /** Why it failed. Format 1 did not record that. */
  readonly code?: string;
  readonly deadline?: Deadline;
  readonly files?: readonly SentFile[];
  /** When the Relay had all of them. */
  readonly uploadedAt?: number;
  readonly expiresInMs?: number;
  /** It was edited or retracted before it was finished, so it keeps no retry copy. */
  readonly isOutdated?: true;
  /** It is not sent again under its id, even if it has failed. */
  readonly isRetracted?: true;
  /** The last state that this account's other devices were told of. */
  readonly sharedState?: Send['state'];
  /** Whether `onMessageEncrypted` has let it pass. */
  readonly announced?: boolean;
  readonly finished: boolean;
  readonly tally: Tally;
}

/**
 * Everything durable that we send, under its serial. The plaintext is stored here once, for all the jobs and retry
 * copies that need it. What the client sends of its own accord has a payload and no record.
 */
export class SendTable {
  constructor(
    private readonly sql: Sql,
    private readonly counts: Counts,
  ) {}

  add(send: Send, payload: Bytes, now: number): void {
    this.sql.run(
      'INSERT INTO sends VALUES (?, ?, 0, ?, ?)',
      send.serial,
      escapedText(send.clientMessageId),
      now,
      JSON.stringify(send) + ROOM_FOR_RESULT,
    );
    this.setPayload(send.serial, payload);
    this.counts.add('pending_sends', 1);
    if (send.deadline) this.sql.run('INSERT INTO deadlines VALUES (?)', send.serial);
  }

  addControl(serial: number, payload: Bytes, now: number): void {
    this.sql.run("INSERT INTO sends VALUES (?, NULL, 1, ?, 'null')", serial, now);
    this.setPayload(serial, payload);
  }

  get(serial: number): Send | undefined {
    return this.#select('serial = ?', serial);
  }

  find(clientMessageId: string): Send | undefined {
    return this.#select('client_message_id = ?', escapedText(clientMessageId));
  }

  /**
   * Finds a send by the id that its recipients see. Most clients never do, so sends are indexed only now, which makes this
   * a write.
   */
  findByMessageId(sender: DeviceAddress, messageId: string): Send | undefined {
    const query = `SELECT serial, record FROM sends
      WHERE serial > (SELECT coalesce(max(serial), 0) FROM sent_ids) ORDER BY serial LIMIT ${SENDS_PER_READ}`;
    for (let rows; (rows = this.sql.all<{ serial: number; record: string }>(query)).length > 0;) {
      for (const { serial, record } of rows) {
        const send = parseJson(record) as Send | null | undefined;
        this.sql.run(
          'INSERT INTO sent_ids VALUES (?, ?)',
          serial,
          send ? messageIdOf(sender, send.clientMessageId, send.tag) : '',
        );
      }
    }
    return this.#select('serial = (SELECT max(serial) FROM sent_ids WHERE message_id = ?)', messageId);
  }

  /** The unfinished sends that have a deadline. */
  withDeadline(): Send[] {
    const query = 'SELECT serial FROM deadlines CROSS JOIN sends USING (serial) WHERE NOT finished';
    return this.sql.all<{ serial: number }>(query).flatMap(({ serial }) => this.get(serial) ?? []);
  }

  latest(limit: number): Send[] {
    const query = 'SELECT serial FROM sends WHERE +client_message_id IS NOT NULL ORDER BY serial DESC LIMIT ?';
    return this.sql.all<{ serial: number }>(query, limit).flatMap(({ serial }) => this.get(serial) ?? []);
  }

  update(send: Send): void {
    this.sql.run('UPDATE sends SET record = ? WHERE serial = ?', JSON.stringify(send), send.serial);
  }

  /** Its age counts from here. */
  finish(send: Send, now: number): void {
    this.sql.run(
      'UPDATE sends SET record = ?, finished = 1, at = ? WHERE serial = ?',
      JSON.stringify({ ...send, finished: true }),
      now,
      send.serial,
    );
    if (!send.finished) this.counts.add('pending_sends', -1);
  }

  payload(serial: number): Bytes | undefined {
    return this.sql.get<{ payload: Bytes }>('SELECT payload FROM payloads WHERE serial = ?', serial)?.payload;
  }

  setPayload(serial: number, payload: Bytes): void {
    this.sql.run('REPLACE INTO payloads VALUES (?, ?)', serial, payload);
  }

  /** Deletes the plaintext, unless a job or a retry copy still needs it. */
  releasePayload(serial: number): void {
    const query = `DELETE FROM payloads WHERE serial = ?
      AND NOT EXISTS (SELECT 1 FROM copies WHERE serial = payloads.serial)
      AND NOT EXISTS (SELECT 1 FROM jobs WHERE serial = payloads.serial)`;
    this.sql.run(query, serial);
  }

  delete(serial: number): void {
    this.sql.run('DELETE FROM copies WHERE serial = ?', serial);
    this.sql.run('DELETE FROM jobs WHERE serial = ?', serial);
    this.sql.run('DELETE FROM payloads WHERE serial = ?', serial);
    const [row] = this.sql.all<{ finished: number }>('DELETE FROM sends WHERE serial = ? RETURNING finished', serial);
    if (row && !row.finished) this.counts.add('pending_sends', -1);
  }

  /** Deletes old sends that have no job left, with their retry copies, and gives how many. */
  purge(before: number, limit: number): number {
    const query = 'SELECT serial FROM sends WHERE at < ? AND serial NOT IN (SELECT serial FROM jobs) LIMIT ?';
    const old = this.sql.all<{ serial: number }>(query, before, limit);
    old.forEach(({ serial }) => this.delete(serial));
    return old.length;
  }

  /** A damaged record counts as none, so that its message still leaves, and holds up no later one. */
  #select(where: string, param: SqlValue): Send | undefined {
    const row = this.sql.get<{ record: string }>(`SELECT record FROM sends WHERE ${where}`, param);
    return (row && (parseJson(row.record) as Send | null)) ?? undefined;
  }
}
