/** Marks the file as ours: "SlSt". */
export const APPLICATION_ID = 0x536c5374;

// Large values have tables of their own, so that they are written once, and not again when the row beside them changes.
const FORMAT_1 = `
  CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE counts (name TEXT PRIMARY KEY, count INTEGER NOT NULL) WITHOUT ROWID;
  INSERT INTO counts VALUES ('pending_messages', 0), ('pending_sends', 0);
  CREATE TABLE contacts (account_id TEXT PRIMARY KEY, changed INTEGER NOT NULL, record TEXT NOT NULL) WITHOUT ROWID;
  CREATE INDEX contacts_changed ON contacts (changed) WHERE changed;
  CREATE TABLE groups (group_id TEXT PRIMARY KEY, record TEXT NOT NULL);
  CREATE TABLE distributions (group_id TEXT PRIMARY KEY, record TEXT NOT NULL);
  CREATE TABLE holders (
    group_id TEXT NOT NULL, account_id TEXT NOT NULL, device_id INTEGER NOT NULL, registration_id INTEGER NOT NULL,
    in_doubt INTEGER NOT NULL, PRIMARY KEY (group_id, account_id, device_id, registration_id)) WITHOUT ROWID;

  CREATE TABLE sessions (
    account_id TEXT NOT NULL, device_id INTEGER NOT NULL, channel TEXT NOT NULL, turns INTEGER NOT NULL,
    record BLOB NOT NULL, PRIMARY KEY (account_id, device_id, channel));
  CREATE TABLE prekeys (
    key_id INTEGER PRIMARY KEY, signed INTEGER NOT NULL, created_at INTEGER NOT NULL, retired_at INTEGER,
    ec BLOB NOT NULL, kyber BLOB NOT NULL);
  CREATE TABLE base_keys (
    key_id INTEGER NOT NULL REFERENCES prekeys ON DELETE CASCADE, base_key BLOB NOT NULL,
    PRIMARY KEY (key_id, base_key)) WITHOUT ROWID;
  CREATE TABLE sender_keys (
    account_id TEXT NOT NULL, device_id INTEGER NOT NULL, distribution_id TEXT NOT NULL,
    group_id TEXT NOT NULL, used_at INTEGER NOT NULL, record BLOB NOT NULL,
    PRIMARY KEY (account_id, device_id, distribution_id));

  CREATE TABLE received (
    seq INTEGER PRIMARY KEY, envelope TEXT NOT NULL UNIQUE, near TEXT, message_id TEXT, at INTEGER NOT NULL);
  CREATE INDEX received_by_message ON received (near, message_id) WHERE message_id IS NOT NULL;
  CREATE INDEX received_by_age ON received (at);
  CREATE TABLE pending (
    seq INTEGER PRIMARY KEY, is_message INTEGER NOT NULL, attempts INTEGER NOT NULL DEFAULT 0, retried_by TEXT,
    at INTEGER NOT NULL, arrival TEXT NOT NULL, payload BLOB NOT NULL);
  CREATE TABLE parked (seq INTEGER PRIMARY KEY, account_id TEXT NOT NULL, envelope TEXT NOT NULL UNIQUE, message TEXT NOT NULL);
  CREATE INDEX parked_by_account ON parked (account_id);
  CREATE TABLE requested (envelope TEXT PRIMARY KEY, relay_id TEXT NOT NULL, at INTEGER NOT NULL) WITHOUT ROWID;

  CREATE TABLE sends (
    serial INTEGER PRIMARY KEY, client_message_id TEXT, finished INTEGER NOT NULL, at INTEGER NOT NULL,
    record TEXT NOT NULL);
  CREATE TABLE payloads (serial INTEGER PRIMARY KEY, payload BLOB NOT NULL);
  CREATE UNIQUE INDEX sends_by_id ON sends (client_message_id) WHERE client_message_id IS NOT NULL;
  CREATE INDEX sends_by_age ON sends (at);
  CREATE TABLE jobs (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, lane TEXT NOT NULL, serial INTEGER NOT NULL, phase INTEGER NOT NULL,
    record TEXT NOT NULL);
  CREATE TABLE ciphertexts (seq INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, outgoing TEXT NOT NULL);
  CREATE INDEX jobs_in_order ON jobs (lane, serial, phase);
  CREATE INDEX jobs_by_send ON jobs (serial);
  CREATE TABLE copies (
    serial INTEGER NOT NULL, account_id TEXT NOT NULL, device_id INTEGER NOT NULL,
    registration_id INTEGER NOT NULL, identity_key TEXT NOT NULL, resent_as INTEGER, replaces TEXT,
    PRIMARY KEY (serial, account_id, device_id)) WITHOUT ROWID;
  CREATE INDEX copies_resent ON copies (resent_as) WHERE resent_as IS NOT NULL;
`;

const FORMAT_2 = `
  ALTER TABLE jobs RENAME COLUMN lane TO queue;
  CREATE TABLE owed_receipts (
    id INTEGER PRIMARY KEY, account TEXT NOT NULL, device_id INTEGER NOT NULL, state TEXT NOT NULL,
    client_message_id TEXT NOT NULL, at INTEGER NOT NULL);
  CREATE TABLE unknown_content (
    seq INTEGER PRIMARY KEY, account_id TEXT NOT NULL, reader TEXT NOT NULL, arrival TEXT NOT NULL,
    plaintext BLOB NOT NULL);
  CREATE INDEX unknown_content_by_account ON unknown_content (account_id);

  CREATE TABLE deliveries (
    serial INTEGER NOT NULL REFERENCES sends ON DELETE CASCADE, account TEXT NOT NULL, progress INTEGER NOT NULL,
    PRIMARY KEY (serial, account)) WITHOUT ROWID;
  CREATE TABLE deadlines (serial INTEGER PRIMARY KEY REFERENCES sends ON DELETE CASCADE);
  CREATE TABLE group_revisions (
    group_id TEXT NOT NULL, number INTEGER NOT NULL, box TEXT NOT NULL, PRIMARY KEY (group_id, number));

  ALTER TABLE received ADD COLUMN conversation TEXT;
  ALTER TABLE received ADD COLUMN under_old_key INTEGER;
  CREATE TABLE received_ids (seq INTEGER PRIMARY KEY REFERENCES received ON DELETE CASCADE, message_id TEXT NOT NULL);
  CREATE INDEX received_ids_by_message ON received_ids (message_id);
  CREATE TABLE update_versions (
    message_id TEXT NOT NULL, subject TEXT NOT NULL, version TEXT NOT NULL, at INTEGER NOT NULL,
    PRIMARY KEY (message_id, subject)) WITHOUT ROWID;
  CREATE TABLE sent_ids (serial INTEGER PRIMARY KEY REFERENCES sends ON DELETE CASCADE, message_id TEXT NOT NULL);
  CREATE INDEX sent_ids_by_message ON sent_ids (message_id);
  CREATE TABLE sent_edits (
    serial INTEGER PRIMARY KEY REFERENCES sends ON DELETE CASCADE, message_id TEXT, version TEXT NOT NULL);
  CREATE INDEX sent_edits_by_message ON sent_edits (message_id);
  CREATE TABLE early_updates (
    seq INTEGER PRIMARY KEY, message_id TEXT NOT NULL, account_id TEXT NOT NULL, subject TEXT NOT NULL,
    version TEXT NOT NULL, size INTEGER NOT NULL, at INTEGER NOT NULL, expires_at INTEGER,
    arrival TEXT NOT NULL, payload BLOB NOT NULL, UNIQUE (message_id, account_id, subject));
  CREATE INDEX early_updates_by_expiry ON early_updates (expires_at) WHERE expires_at IS NOT NULL;
  CREATE INDEX early_updates_by_account ON early_updates (account_id, seq, size);
  CREATE TABLE expiries (message_id TEXT PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID;
  CREATE INDEX expiries_by_time ON expiries (at);

  CREATE TABLE conversations (
    number INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE, unread INTEGER NOT NULL, last INTEGER NOT NULL,
    recipient TEXT NOT NULL);
  CREATE TABLE entries (
    position INTEGER PRIMARY KEY, message_id TEXT NOT NULL UNIQUE, conversation INTEGER, unread INTEGER NOT NULL,
    sent_as TEXT, record TEXT, content_id INTEGER);
  CREATE TABLE entry_contents (content_id INTEGER PRIMARY KEY, content TEXT, words TEXT);
  INSERT INTO counts VALUES ('erased_bytes', 0);
  CREATE INDEX entries_in_order ON entries (conversation) WHERE conversation IS NOT NULL;
  CREATE INDEX entries_unread ON entries (conversation) WHERE unread;
  CREATE INDEX entries_sent ON entries (sent_as) WHERE sent_as IS NOT NULL;
  CREATE VIRTUAL TABLE entry_words USING fts5 (words, conversation, content = '', tokenize = ascii, columnsize = 0);
  INSERT INTO entry_words (entry_words, rank) VALUES ('secure-delete', 1);
  CREATE TABLE unindexed (position INTEGER PRIMARY KEY);
  CREATE TABLE entry_files (file_id TEXT NOT NULL, position INTEGER NOT NULL, PRIMARY KEY (file_id, position)) WITHOUT ROWID;
  CREATE TABLE kept_files (file_id TEXT PRIMARY KEY) WITHOUT ROWID;

  CREATE TABLE blocks (
    key TEXT PRIMARY KEY, blocked_at INTEGER NOT NULL, unblocked_at INTEGER NOT NULL, target TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE written_to (account_id TEXT PRIMARY KEY, identity_key TEXT NOT NULL, told TEXT) WITHOUT ROWID;
`;

/** Step n takes a store from format n to n + 1. A released step never changes. */
export const MIGRATIONS: readonly string[] = [FORMAT_1, FORMAT_2];
