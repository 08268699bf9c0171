import { parseJson } from '../wire/codec.js';
import type { DeviceRef } from '../wire/keys.js';
import type { PresenceSecret } from '../wire/presence.js';
import type { Sql } from './sql.js';

/** An account whose identity key we have pinned. Our own account is one, without this device. */
export interface Contact {
  readonly accountId: string;
  /** Unknown until we read a message of theirs, or the app names them. */
  readonly name?: string;
  /** Empty if the row was damaged. The next key then counts as a change, unless a stored session proves it. */
  readonly identityKey: string;
  /** Whether the pin was trusted as a change, not just taken on first use. It then outranks what a group vouches for. */
  readonly trusted?: boolean;
  /** A key that waits to be trusted. It is the pin itself when that has signed for an admin in place of their key. */
  readonly changedKey?: string;
  readonly rejectedKeys?: readonly string[];
  readonly accessKey?: string;
  readonly sealedFromAnyone?: boolean;
  /** Lets us watch their presence. */
  readonly presence?: PresenceSecret;
  /** As last heard. The Relay refuses a post if it is out of date. */
  readonly devices?: readonly DeviceRef[];
  /** For each device that we have heard from: the bits of the capabilities that it announced last. */
  readonly capabilities?: Readonly<Record<number, number>>;
  /** When the session with each device was last reset. */
  readonly repairedAt?: Readonly<Record<number, number>>;
  /** When we last answered each device's greeting. */
  readonly greetedAt?: Readonly<Record<number, number>>;
  /** Our outgoing ephemeral sessions: since when they run, and how many messages they have carried. */
  readonly ephemeral?: { readonly since: number; readonly sent: number };
}

/** It remembers what it has read, so it must not outlive its operation. */
export class Contacts {
  readonly #read = new Map<string, Contact | undefined>();

  constructor(private readonly sql: Sql) {}

  get(accountId: string): Contact | undefined {
    if (!this.#read.has(accountId)) this.#read.set(accountId, this.#select('WHERE account_id = ?', accountId)[0]);
    return this.#read.get(accountId);
  }

  all(): Contact[] {
    return this.#select('');
  }

  changed(): Contact[] {
    return this.#select('WHERE changed');
  }

  set(contact: Contact): Contact {
    this.sql.run(
      'REPLACE INTO contacts VALUES (?, ?, ?)',
      contact.accountId,
      contact.changedKey ? 1 : 0,
      JSON.stringify(contact),
    );
    this.#read.set(contact.accountId, contact);
    return contact;
  }

  update(accountId: string, changes: Partial<Contact>): void {
    const contact = this.get(accountId);
    if (contact) this.set({ ...contact, ...changes });
  }

  clear(): void {
    this.sql.run('DELETE FROM contacts');
    this.#read.clear();
  }

  #select(where: string, ...params: string[]): Contact[] {
    return this.sql
      .all<{ accountId: string; record: string }>(
        `SELECT account_id AS accountId, record FROM contacts ${where}`,
        ...params,
      )
      .map(({ accountId, record }) => {
        const contact = parseJson(record) as Contact | undefined;
        return contact?.accountId === accountId ? contact : { accountId, identityKey: '' };
      });
  }
}
