// A browser's SQLite cannot encrypt its file, so a store with a key encrypts single values. This file says which.

/**
 * Every BLOB is a secret, and so is each of these text columns. SQL may read one with `->>` and the `json_` functions.
 * It cannot compare, sort or index one.
 */
export const SECRET_TEXTS: readonly string[] = [
  'settings.value',
  'contacts.record',
  'groups.record',
  'group_revisions.box',
  'pending.arrival',
  'unknown_content.arrival',
  'sends.record',
  'jobs.record',
  'ciphertexts.outgoing',
  'early_updates.arrival',
  'conversations.recipient',
  'entries.record',
  'entry_contents.content',
  'blocks.target',
];

/** BLOBs that are looked up by `column = ?`. They are encrypted so that equal values stay equal. */
export const COMPARED_BLOBS: readonly string[] = ['base_keys.base_key'];
