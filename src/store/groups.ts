import { RecentMap } from '../core/recent-map.js';
import { parseJson } from '../wire/codec.js';
import type { DeviceRef } from '../wire/keys.js';
import type { DeviceAddress } from '../wire/mailbox.js';
import type { Sql } from './sql.js';

export interface Member {
  readonly account: string;
  /** The key that the admin who added them vouched for. */
  readonly identityKey: string;
  readonly admin: boolean;
}

export interface FormerMember {
  /** The revision that removed them, and when the Relay accepted it. */
  readonly revision: number;
  readonly at: number;
  /** The place in our inbox of the first mail that knew of the removal. */
  readonly heardAtSeq?: number;
}

/** Who added this account to a group, and when. */
export interface Joining {
  readonly by: string;
  readonly at: number;
}

/** A group, as far as its revisions have verified. Members are keyed by account id, in the order they joined. */
export interface GroupState {
  readonly groupId: string;
  /** Encrypts the revisions. */
  readonly key: string;
  readonly title: string;
  /** The number of the last revision that verified, and the hashes of all that did. */
  readonly revision: number;
  readonly hashes: readonly string[];
  /** The Relay's last number. It is higher when the revisions after ours are not to be believed. */
  readonly head: number;
  readonly members: Readonly<Record<string, Member>>;
  readonly former: Readonly<Record<string, FormerMember>>;
  /** For each member who has named one: a revision that we cannot get or believe. It may be a removal. */
  readonly disputes: Readonly<Record<string, string>>;
  /** An admin who has signed the next revision under a new identity, which the app has not trusted yet. */
  readonly awaitsTrustIn?: string;
  /** An admin has signed the next revision in a version that this release cannot read. */
  readonly needsUpgrade?: true;
  /** This device has left, and the Relay does not have the revision that says so yet. */
  readonly leftLocally?: true;
  /** We were added against a block. The app goes on seeing the group as it was before, if it knew it at all. */
  readonly declined?: Joining & { readonly before?: Pick<GroupState, 'title' | 'members'> };
}

/** Our current sender key in a group. */
export interface Distribution {
  readonly distributionId: string;
  readonly createdAt: number;
}

const REMEMBERED_RECORDS = 16;

/** A large group is read for each message and each receipt, and parsing is most of the cost. */
const parsedRecords = new WeakMap<Sql, RecentMap<string, { text: string; value: unknown }>>();

/** One JSON record for each group. A damaged one counts as none, and is rebuilt by the group's next message. */
export class GroupRecords<T> {
  constructor(
    private readonly sql: Sql,
    private readonly table: 'groups' | 'distributions',
  ) {}

  get(groupId: string): T | undefined {
    const row = this.sql.get<{ record: string }>(`SELECT record FROM ${this.table} WHERE group_id = ?`, groupId);
    if (!row) return undefined;
    const parsed = parsedRecords.get(this.sql) ?? new RecentMap(REMEMBERED_RECORDS);
    parsedRecords.set(this.sql, parsed);
    const key = `${this.table} ${groupId}`;
    if (parsed.get(key)?.text !== row.record) parsed.set(key, { text: row.record, value: parseJson(row.record) });
    return parsed.get(key)?.value as T;
  }

  all(): T[] {
    return this.sql
      .all<{ record: string }>(`SELECT record FROM ${this.table} ORDER BY rowid`)
      .flatMap(({ record }) => (parseJson(record) as T | undefined) ?? []);
  }

  set(groupId: string, record: T): void {
    this.sql.run(
      `INSERT INTO ${this.table} VALUES (?, ?) ON CONFLICT DO UPDATE SET record = excluded.record`,
      groupId,
      JSON.stringify(record),
    );
  }

  delete(groupId: string): void {
    this.sql.run(`DELETE FROM ${this.table} WHERE group_id = ?`, groupId);
  }
}

/** Each revision as the Relay served it, so that one which was restored from a backup can be given them again. */
export class RevisionTable {
  constructor(private readonly sql: Sql) {}

  add(groupId: string, number: number, box: string): void {
    this.sql.run('INSERT OR IGNORE INTO group_revisions VALUES (?, ?, ?)', groupId, number, box);
  }

  get(groupId: string, number: number): string | undefined {
    const query = 'SELECT box FROM group_revisions WHERE group_id = ? AND number = ?';
    return this.sql.get<{ box: string }>(query, groupId, number)?.box;
  }
}

/** A device that was sent our current sender key. One in doubt has asked for a resend, and needs the key again. */
export interface Holder extends DeviceAddress, DeviceRef {
  readonly inDoubt: 0 | 1;
}

export class HolderTable {
  constructor(private readonly sql: Sql) {}

  of(groupId: string): Holder[] {
    const query = `SELECT account_id AS accountId, device_id AS deviceId, registration_id AS registrationId,
      in_doubt AS inDoubt FROM holders WHERE group_id = ?`;
    return this.sql.all<Holder>(query, groupId);
  }

  add(groupId: string, accountId: string, { deviceId, registrationId }: DeviceRef): void {
    this.sql.run('REPLACE INTO holders VALUES (?, ?, ?, ?, 0)', groupId, accountId, deviceId, registrationId);
  }

  doubt(groupId: string, { accountId, deviceId }: DeviceAddress): void {
    const query = 'UPDATE holders SET in_doubt = 1 WHERE group_id = ? AND account_id = ? AND device_id = ?';
    this.sql.run(query, groupId, accountId, deviceId);
  }

  clear(groupId: string): void {
    this.sql.run('DELETE FROM holders WHERE group_id = ?', groupId);
  }
}
