import type { DeviceAddress } from '../wire/mailbox.js';
import { fromJson, type Sql } from './sql.js';

/** One device's claim on a payload: it may ask for it again, and nobody else may. */
export interface RetryCopy extends DeviceAddress {
  readonly serial: number;
  readonly registrationId: number;
  readonly identityKey: string;
  /** After a resend: the serial of the newest envelope, and those of the envelopes before it. */
  readonly resentAs?: number;
  readonly replaces?: readonly number[];
}

interface Row {
  serial: number;
  registrationId: number;
  identityKey: string;
  replaces: string | null;
}

export class CopyTable {
  constructor(private readonly sql: Sql) {}

  set({ serial, accountId, deviceId, registrationId, identityKey, resentAs, replaces }: RetryCopy): void {
    const resend = [resentAs ?? null, replaces ? JSON.stringify(replaces) : null];
    this.sql.run(
      'REPLACE INTO copies VALUES (?, ?, ?, ?, ?, ?, ?)',
      serial,
      accountId,
      deviceId,
      registrationId,
      identityKey,
      ...resend,
    );
  }

  /** The copy whose newest envelope has this serial. */
  find({ accountId, deviceId }: DeviceAddress, envelopeSerial: number): RetryCopy | undefined {
    const query = `SELECT serial, registration_id AS registrationId, identity_key AS identityKey, replaces FROM copies
      WHERE ((serial = ? AND resent_as IS NULL) OR resent_as = ?) AND account_id = ? AND device_id = ?`;
    const row = this.sql.get<Row>(query, envelopeSerial, envelopeSerial, accountId, deviceId);
    return (
      row && { ...row, accountId, deviceId, replaces: row.replaces ? fromJson<number[]>(row.replaces) : undefined }
    );
  }

  delete(serial: number, { accountId, deviceId }: DeviceAddress): void {
    this.sql.run(
      'DELETE FROM copies WHERE serial = ? AND account_id = ? AND device_id = ?',
      serial,
      accountId,
      deviceId,
    );
  }

  /** Whether a send was ever encrypted for a device that has not confirmed it. */
  hasAny(serial: number): boolean {
    return !!this.sql.get('SELECT 1 FROM copies WHERE serial = ?', serial);
  }

  /** The sends that a device has not confirmed. */
  serialsFor({ accountId, deviceId }: DeviceAddress): number[] {
    const query = 'SELECT serial FROM copies WHERE account_id = ? AND device_id = ?';
    return this.sql.all<{ serial: number }>(query, accountId, deviceId).map(({ serial }) => serial);
  }

  /** Deletes an account's copies under any other identity key, and gives their serials. */
  deleteUnderOtherKeys(accountId: string, identityKey: string): number[] {
    const query = 'DELETE FROM copies WHERE account_id = ? AND identity_key <> ? RETURNING serial';
    return [...new Set(this.sql.all<{ serial: number }>(query, accountId, identityKey).map(({ serial }) => serial))];
  }

  deleteAll(serial: number): void {
    this.sql.run('DELETE FROM copies WHERE serial = ?', serial);
  }

  deleteForAccount(serial: number, accountId: string): void {
    this.sql.run('DELETE FROM copies WHERE serial = ? AND account_id = ?', serial, accountId);
  }
}
