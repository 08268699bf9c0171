import { SealstreamError } from '../../core/errors.js';
import type { GroupChange } from '../../wire/groups.js';
import type { Transaction } from '../storage/port.js';

/* What a revision may take, as base64. Each is above the most that our client writes: the longest names included. */
const BASE_BYTES = 2048;
const TITLE_BYTES = 4096;
const BYTES_PER_ADDED = 1024;
const BYTES_PER_LISTED = 128;

/** A row, with its keys. */
const ROW_BYTES = 384;
/** The member's row, and the largest revision that removes it alone and names an heir. */
const MEMBERSHIP_BYTES = ROW_BYTES + (ROW_BYTES + BASE_BYTES + 2 * BYTES_PER_LISTED);

export function checkProportion({ number, revision, added, removed, promoted }: GroupChange): void {
  const listBytes = added.length * BYTES_PER_ADDED + (removed.length + promoted.length) * BYTES_PER_LISTED;
  const mayHaveTitle = number === 1 || listBytes === 0;
  const maxBytes = BASE_BYTES + (mayHaveTitle ? TITLE_BYTES : 0) + listBytes;
  if (revision.length <= maxBytes) return;
  throw new SealstreamError('REQUEST_TOO_LARGE', `A revision with these lists may have ${maxBytes} bytes`);
}

/** Each account listed must really go, or the same free revision could be written for ever. The last admin names an heir. */
function onlyRemoves({ added, removed, promoted }: GroupChange, members: ReadonlyMap<string, unknown>): boolean {
  const leaving = new Set(removed.filter((accountId) => members.has(accountId)));
  return added.length === 0 && promoted.length <= 1 && leaving.size > 0 && leaving.size === removed.length;
}

/**
 * Revisions are kept for ever, so each counts against its author. Adding a member pays for its removal too. That makes
 * removals free, so that no quota keeps anybody in a group, and the quota still bounds the disk.
 */
export async function charge(
  tx: Transaction,
  change: GroupChange,
  members: ReadonlyMap<string, unknown>,
  { author, quotaBytes }: { author: string; quotaBytes: number },
): Promise<void> {
  if (onlyRemoves(change, members)) return;
  // One statement, so that changes to several groups at once cannot each find room.
  const [spent] = await tx.all<{ bytes: number }>(
    `INSERT INTO group_authors VALUES (?, ?)
      ON CONFLICT (account_id) DO UPDATE SET bytes = group_authors.bytes + excluded.bytes RETURNING bytes`,
    author,
    ROW_BYTES + change.revision.length + change.added.length * MEMBERSHIP_BYTES,
  );
  if (spent && spent.bytes <= quotaBytes) return;
  throw new SealstreamError(
    'GROUP_QUOTA_EXCEEDED',
    `This account's group changes would pass the Relay's quota of ${quotaBytes} bytes. It can still leave groups and remove members`,
  );
}
