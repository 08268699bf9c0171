import type { Table } from './port.js';

const columnOf = (field: string): string => field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

/** With `overwrite`, inserting a row whose `key` exists updates that row's `fields`. */
function table<Row>(
  name: string,
  fields: readonly (keyof Row & string)[],
  overwrite?: { key: string; fields: readonly (keyof Row & string)[] },
): Table<Row> {
  const updates = overwrite?.fields.map(columnOf).map((column) => `${column} = excluded.${column}`);
  const onConflict = overwrite ? ` ON CONFLICT (${overwrite.key}) DO UPDATE SET ${updates?.join(', ')}` : '';
  const columns = fields.map(columnOf);
  return {
    name,
    fields,
    columns,
    selection: fields.map((field) => `${columnOf(field)} AS "${field}"`).join(', '),
    insertion: (rows) => `INSERT INTO ${name} (${columns.join(', ')}) ${rows}${onConflict}`,
  };
}

export interface Account {
  readonly id: string;
  readonly identityKey: string;
  readonly accessKeyHash: string;
  readonly sealedFromAnyone: number;
  readonly lastDeviceId: number;
  /** Of the JWT subject that holds the name. An account that never showed a JWT has none. */
  readonly subjectHash: string | null;
  /** A `deleted` account has no devices, and keeps its name taken. Once that is freed, it has no state either. */
  readonly state: 'suspended' | 'deleted' | null;
}

const accountFields = [
  'identityKey',
  'accessKeyHash',
  'sealedFromAnyone',
  'lastDeviceId',
  'subjectHash',
  'state',
] as const;

export const accounts = table<Account>('accounts', ['id', ...accountFields], { key: 'id', fields: accountFields });

/** A device with the counters of its mailbox, which only the holder of its account's lock may change. */
export interface Device {
  /** Never given to another device, unlike a device id. */
  readonly mailbox: number;
  readonly accountId: string;
  readonly deviceId: number;
  readonly deviceKey: string;
  readonly registrationId: number;
  readonly createdAt: number;
  lastPosition: number;
  messageCount: number;
  messageBytes: number;
  receiptCount: number;
  expiredCount: number;
  /** Nothing in the mailbox expires before this. */
  nextExpiry: number | null;
}

const counters = [
  'lastPosition',
  'messageCount',
  'messageBytes',
  'receiptCount',
  'expiredCount',
  'nextExpiry',
] as const;

export const devices = table<Device>(
  'devices',
  ['mailbox', 'accountId', 'deviceId', 'deviceKey', 'registrationId', 'createdAt', ...counters],
  { key: 'mailbox', fields: counters },
);

export const oneTimeKeys = table<{ mailbox: number; keyId: number; prekey: string }>('one_time_keys', [
  'mailbox',
  'keyId',
  'prekey',
]);

/** The envelope, in base64, is `head` followed by the content of the body, if there is one. */
export interface Message {
  readonly mailbox: number;
  readonly position: number;
  readonly enqueuedAt: number;
  /** In the Relay's running time, as are `deliverBy` and the expiries of bodies and receipts. */
  readonly expiresAt: number;
  /** Its sender's deadline, if that comes before `expiresAt`. */
  readonly deliverBy: number | null;
  /** 1 if it wakes no device. */
  readonly isQuiet: 1 | null;
  /** Of the whole envelope, decoded. */
  readonly size: number;
  readonly checksum: number;
  readonly sender: string | null;
  /** Where its Relay receipt goes, and what that names. */
  readonly receiptMailbox: number | null;
  readonly receiptKey: string | null;
  readonly bodyId: string | null;
  readonly head: string;
}

export const messages = table<Message>('messages', [
  'mailbox',
  'position',
  'enqueuedAt',
  'expiresAt',
  'deliverBy',
  'isQuiet',
  'size',
  'checksum',
  'sender',
  'receiptMailbox',
  'receiptKey',
  'bodyId',
  'head',
]);

export interface Body {
  readonly id: string;
  readonly expiresAt: number;
  readonly content: string;
}

export const bodies = table<Body>('bodies', ['id', 'expiresAt', 'content']);

export interface Receipt {
  readonly mailbox: number;
  readonly position: number;
  readonly deliveredAt: number;
  readonly expiresAt: number;
  readonly recipient: string;
  /** Joined by spaces. */
  readonly postKeys: string;
}

export const receipts = table<Receipt>('receipts', [
  'mailbox',
  'position',
  'deliveredAt',
  'expiresAt',
  'recipient',
  'postKeys',
]);

export interface AcceptedPost {
  readonly id: string;
  /** In the Relay's running time. */
  readonly acceptedAt: number;
  /** The date that its sender was told. */
  readonly expiresAt: number;
  /** The ids of the devices that had no room for it, joined by spaces. */
  readonly leftOut: string | null;
}

export const acceptedPosts = table<AcceptedPost>('accepted_posts', ['id', 'acceptedAt', 'expiresAt', 'leftOut']);

export interface GroupMember {
  readonly groupId: string;
  readonly accountId: string;
  readonly isAdmin: number;
  /** The number of the revision that removed it. */
  readonly removedIn: number | null;
}

export const groupMembers = table<GroupMember>('group_members', ['groupId', 'accountId', 'isAdmin', 'removedIn'], {
  key: 'group_id, account_id',
  fields: ['isAdmin', 'removedIn'],
});
