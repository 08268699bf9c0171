import type { AccountSecrets, DeviceSecrets } from '../protocol/keys.js';
import { fromJson, type Sql } from './sql.js';

/** Who this store is. It is written before the Relay hears of it, and has a `deviceId` once the Relay has answered. */
export interface Enrolment extends AccountSecrets, DeviceSecrets {
  readonly account: string;
  readonly linkId?: string;
  readonly deviceId?: number;
  readonly trustRoot?: string;
}

interface Values {
  enrolment: Enrolment;
  lastSerial: number;
  lastKeyId: number;
  /** Set when the Relay holds one-time keys that this store never had. */
  dropKeysBelow: number;
  sealedFromAnyone: boolean;
  relayTime: number;
  expiredMessageCount: number;
  certificate: { readonly certificate: string; readonly expiresAt: number };
  /** Until when a link code of ours may add a device. */
  linkOpenUntil: number;
  /** The last links that this device made, by which a new device may ask it for the history. */
  linkIds: readonly string[];
  /** The `at` of this device's last update. */
  lastUpdateAt: number;
  wakeCursor: string;
  /** The Relay may know when this device was last connected. */
  hasSharedPresence: true;
  /** After a reinstall: members of the groups that have no other admin. */
  membersToAsk: readonly string[];
  /** How far `deleteAccount()` has come. `accepted`: the Relay has deleted the account. */
  deletion: 'begun' | 'accepted';
}

/** The store's single values. */
export class Settings {
  constructor(private readonly sql: Sql) {}

  get<Name extends keyof Values>(name: Name): Values[Name] | undefined {
    const row = this.sql.get<{ value: string }>('SELECT value FROM settings WHERE name = ?', name);
    return row && fromJson<Values[Name]>(row.value);
  }

  set<Name extends keyof Values>(name: Name, value: Values[Name] | undefined): void {
    if (value === undefined) this.sql.run('DELETE FROM settings WHERE name = ?', name);
    else this.sql.run('REPLACE INTO settings VALUES (?, ?)', name, JSON.stringify(value));
  }
}
