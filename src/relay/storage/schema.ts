import { SealstreamError } from '../../core/errors.js';

/**
 * Version n is the first n steps. A step that was released never changes. `WITHOUT ROWID` is for SQLite alone.
 * Messages and repeats have no index by age, since every post would pay for it: see sweeper.ts.
 */
const MIGRATIONS: readonly string[] = [
  `CREATE TABLE relay (id INTEGER PRIMARY KEY, secret TEXT NOT NULL, last_mailbox BIGINT NOT NULL);

  CREATE TABLE accounts (
    id TEXT PRIMARY KEY, identity_key TEXT NOT NULL, access_key_hash TEXT NOT NULL,
    sealed_from_anyone INTEGER NOT NULL, last_device_id INTEGER NOT NULL
  ) WITHOUT ROWID;

  CREATE TABLE devices (
    mailbox BIGINT PRIMARY KEY, account_id TEXT NOT NULL, device_id INTEGER NOT NULL, device_key TEXT NOT NULL,
    registration_id INTEGER NOT NULL, created_at BIGINT NOT NULL, last_position BIGINT NOT NULL,
    message_count BIGINT NOT NULL, message_bytes BIGINT NOT NULL, receipt_count BIGINT NOT NULL,
    expired_count BIGINT NOT NULL, next_expiry BIGINT, UNIQUE (account_id, device_id)
  ) WITHOUT ROWID;

  CREATE TABLE revoked_devices (
    account_id TEXT NOT NULL, device_key TEXT NOT NULL, PRIMARY KEY (account_id, device_key)
  ) WITHOUT ROWID;

  CREATE TABLE presence (
    mailbox BIGINT PRIMARY KEY, socket_epoch BIGINT NOT NULL DEFAULT 0, connected_until BIGINT NOT NULL DEFAULT 0,
    woken_at BIGINT NOT NULL DEFAULT 0, woken_through BIGINT NOT NULL DEFAULT 0
  ) WITHOUT ROWID;

  CREATE TABLE signed_keys (mailbox BIGINT PRIMARY KEY, last_key_id INTEGER NOT NULL, prekey TEXT NOT NULL);

  CREATE TABLE one_time_keys (
    mailbox BIGINT NOT NULL, key_id INTEGER NOT NULL, prekey TEXT NOT NULL, PRIMARY KEY (mailbox, key_id)
  );

  CREATE TABLE links (id TEXT PRIMARY KEY, mailbox BIGINT NOT NULL, expires_at BIGINT NOT NULL, payload TEXT);
  CREATE INDEX links_by_mailbox ON links (mailbox);

  CREATE TABLE messages (
    mailbox BIGINT NOT NULL, position BIGINT NOT NULL, enqueued_at BIGINT NOT NULL, expires_at BIGINT NOT NULL,
    size INTEGER NOT NULL, checksum BIGINT NOT NULL, sender TEXT, receipt_mailbox BIGINT, receipt_key TEXT,
    body_id TEXT, head TEXT NOT NULL, PRIMARY KEY (mailbox, position)
  );
  CREATE INDEX messages_by_body ON messages (body_id) WHERE body_id IS NOT NULL;

  CREATE TABLE bodies (id TEXT PRIMARY KEY, expires_at BIGINT NOT NULL, content TEXT NOT NULL);
  CREATE INDEX bodies_by_expiry ON bodies (expires_at);

  CREATE TABLE receipts (
    mailbox BIGINT NOT NULL, position BIGINT NOT NULL, delivered_at BIGINT NOT NULL, expires_at BIGINT NOT NULL,
    recipient TEXT NOT NULL, post_keys TEXT NOT NULL, PRIMARY KEY (mailbox, position)
  );

  CREATE TABLE accepted_posts (
    id TEXT PRIMARY KEY, accepted_at BIGINT NOT NULL, expires_at BIGINT NOT NULL
  ) WITHOUT ROWID;

  CREATE TABLE group_heads (id TEXT PRIMARY KEY, number BIGINT NOT NULL) WITHOUT ROWID;

  CREATE TABLE group_members (
    group_id TEXT NOT NULL, account_id TEXT NOT NULL, is_admin INTEGER NOT NULL, removed_in BIGINT,
    PRIMARY KEY (group_id, account_id)
  ) WITHOUT ROWID;

  CREATE TABLE group_revisions (
    group_id TEXT NOT NULL, number BIGINT NOT NULL, accepted_at BIGINT NOT NULL, size INTEGER NOT NULL,
    revision TEXT NOT NULL, PRIMARY KEY (group_id, number)
  );

  CREATE TABLE group_authors (account_id TEXT PRIMARY KEY, bytes BIGINT NOT NULL) WITHOUT ROWID;`,

  `ALTER TABLE relay ADD COLUMN running_time BIGINT;
  ALTER TABLE relay ADD COLUMN wall_time BIGINT;
  ALTER TABLE relay ADD COLUMN believed_date BIGINT;
  ALTER TABLE relay ADD COLUMN believed_at BIGINT;
  ALTER TABLE relay ADD COLUMN copy_id TEXT;

  ALTER TABLE accounts ADD COLUMN subject_hash TEXT;
  ALTER TABLE accounts ADD COLUMN state TEXT;
  ALTER TABLE accounts ADD COLUMN presence_hash TEXT;
  ALTER TABLE accounts ADD COLUMN presence_version BIGINT;

  CREATE TABLE device_details (mailbox BIGINT PRIMARY KEY, name TEXT, seen_on BIGINT) WITHOUT ROWID;

  ALTER TABLE presence ADD COLUMN online_until BIGINT;
  ALTER TABLE presence ADD COLUMN online_epoch BIGINT;
  ALTER TABLE presence ADD COLUMN seen_at BIGINT;

  ALTER TABLE accepted_posts ADD COLUMN left_out TEXT;
  CREATE INDEX group_members_by_admin ON group_members (account_id) WHERE is_admin = 1;

  ALTER TABLE messages ADD COLUMN is_quiet INTEGER;
  ALTER TABLE messages ADD COLUMN deliver_by BIGINT;
  CREATE INDEX messages_by_deadline ON messages (deliver_by) WHERE deliver_by IS NOT NULL;

  CREATE TABLE attachments (
    id TEXT PRIMARY KEY, account_id TEXT NOT NULL, padded_size BIGINT NOT NULL, charge BIGINT NOT NULL,
    state TEXT NOT NULL, expires_at BIGINT NOT NULL
  ) WITHOUT ROWID;
  CREATE INDEX attachments_by_account ON attachments (account_id, expires_at, charge);
  CREATE INDEX attachments_by_expiry ON attachments (expires_at);`,
];

export const SCHEMA_VERSION = MIGRATIONS.length;

/** The steps that a database of `version` lacks. One from a later release is refused. */
export function migrationsAfter(version: number): readonly string[] {
  if (version <= SCHEMA_VERSION) return MIGRATIONS.slice(version);
  throw new SealstreamError(
    'STORE_VERSION',
    `The database has schema version ${version}, and this Relay knows only ${SCHEMA_VERSION}: upgrade sealstream`,
  );
}
