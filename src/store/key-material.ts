import type { Bytes } from '../core/bytes.js';
import type { PrivatePreKey } from '../engine/engine.js';
import type { Channel, KeyStorage, StoredSenderKey, StoredSession } from '../protocol/key-storage.js';
import type { DeviceAddress } from '../wire/mailbox.js';
import type { Sql, SqlValue } from './sql.js';

/** Sessions, prekeys and sender keys. A prekey is retired once the Relay hands it out no more. */
export class KeyMaterial implements KeyStorage {
  constructor(private readonly sql: Sql) {}

  session({ accountId, deviceId }: DeviceAddress, channel: Channel): StoredSession | undefined {
    const query = 'SELECT record, turns FROM sessions WHERE account_id = ? AND device_id = ? AND channel = ?';
    return this.sql.get(query, accountId, deviceId, channel);
  }

  saveSession({ accountId, deviceId }: DeviceAddress, channel: Channel, { record, turns }: StoredSession): void {
    const query = `INSERT INTO sessions VALUES (?, ?, ?, ?, ?)
      ON CONFLICT DO UPDATE SET turns = excluded.turns, record = excluded.record`;
    this.sql.run(query, accountId, deviceId, channel, turns, record);
  }

  /** With the account's sender keys, which came over those sessions. */
  deleteSessions(accountId: string): void {
    this.sql.run('DELETE FROM sessions WHERE account_id = ?', accountId);
    this.sql.run('DELETE FROM sender_keys WHERE account_id = ?', accountId);
  }

  preKey(keyId: number): PrivatePreKey | undefined {
    return this.#preKeys('key_id = ?', keyId)[0];
  }

  preKeysAbove(keyId: number): PrivatePreKey[] {
    return this.#preKeys('key_id > ? AND retired_at IS NULL', keyId);
  }

  addPreKey({ keyId, signed, ec, kyber }: PrivatePreKey, now: number): void {
    this.sql.run('INSERT INTO prekeys VALUES (?, ?, ?, NULL, ?, ?)', keyId, Number(signed), now, ec, kyber);
  }

  deletePreKey(keyId: number): void {
    this.sql.run('DELETE FROM prekeys WHERE key_id = ?', keyId);
  }

  deleteAllPreKeys(): void {
    this.sql.run('DELETE FROM prekeys');
  }

  signedKeyCreatedAt(): number | undefined {
    const query = 'SELECT created_at AS at FROM prekeys WHERE signed AND retired_at IS NULL ORDER BY key_id DESC';
    return this.sql.get<{ at: number }>(query)?.at;
  }

  /** Retires the uploaded keys of one kind, but for the newest `keep`. */
  retirePreKeys(signed: boolean, uploadedKeyId: number, keep: number, now: number): void {
    const query = `UPDATE prekeys SET retired_at = ? WHERE key_id IN (
      SELECT key_id FROM prekeys WHERE signed = ? AND key_id <= ? AND retired_at IS NULL ORDER BY key_id DESC LIMIT -1 OFFSET ?)`;
    this.sql.run(query, now, Number(signed), uploadedKeyId, keep);
  }

  purgePreKeys(retiredBefore: number, maxRetiredOneTimeKeys: number): void {
    const query = `DELETE FROM prekeys WHERE retired_at < ? OR key_id IN (
      SELECT key_id FROM prekeys WHERE NOT signed AND retired_at IS NOT NULL ORDER BY key_id DESC LIMIT -1 OFFSET ?)`;
    this.sql.run(query, retiredBefore, maxRetiredOneTimeKeys);
  }

  hasBaseKey(keyId: number, baseKey: Bytes): boolean {
    return !!this.sql.get('SELECT 1 FROM base_keys WHERE key_id = ? AND base_key = ?', keyId, baseKey);
  }

  addBaseKey(keyId: number, baseKey: Bytes): void {
    this.sql.run('INSERT INTO base_keys VALUES (?, ?)', keyId, baseKey);
  }

  senderKey({ accountId, deviceId }: DeviceAddress, distributionId: string): StoredSenderKey | undefined {
    const query =
      'SELECT group_id AS groupId, record FROM sender_keys WHERE account_id = ? AND device_id = ? AND distribution_id = ?';
    return this.sql.get<StoredSenderKey>(query, accountId, deviceId, distributionId);
  }

  saveSenderKey(
    { accountId, deviceId }: DeviceAddress,
    distributionId: string,
    key: StoredSenderKey,
    now: number,
  ): void {
    const query = 'REPLACE INTO sender_keys VALUES (?, ?, ?, ?, ?, ?)';
    this.sql.run(query, accountId, deviceId, distributionId, key.groupId, now, key.record);
  }

  purgeSenderKeys(usedBefore: number): void {
    this.sql.run('DELETE FROM sender_keys WHERE used_at < ?', usedBefore);
  }

  #preKeys(where: string, param: SqlValue): PrivatePreKey[] {
    const query = `SELECT key_id AS keyId, signed, ec, kyber FROM prekeys WHERE ${where} ORDER BY key_id`;
    return this.sql.all<PrivatePreKey>(query, param).map((key) => ({ ...key, signed: !!key.signed }));
  }
}
