import { DAY_MS } from '../../core/durations.js';
import { SealstreamError } from '../../core/errors.js';
import { layoutOf, type NewFile, paddedSize } from '../../wire/attachments.js';
import type { PartStorage } from '../attachments/port.js';
import type { Context } from '../context.js';
import { lockOwnAccount } from '../directory.js';
import type { Reader, Transaction } from '../storage/port.js';
import type { Device } from '../storage/tables.js';
import type { Handlers } from './handlers.js';

/** How long a file may stay unfinished. A removed one is remembered as long, against a late request. */
const UNFINISHED_MS = DAY_MS;
/** What a small file counts for in the quota, since it takes this much of a disk. */
const MIN_CHARGE_BYTES = 16 * 1024;

interface StoredFile {
  readonly accountId: string;
  readonly paddedSize: number;
  readonly state: 'unfinished' | 'complete' | 'removed';
  /** In the Relay's running time. */
  readonly expiresAt: number;
}

const FILE = `SELECT account_id AS "accountId", padded_size AS "paddedSize", state, expires_at AS "expiresAt"
  FROM attachments WHERE id = ?`;
const USED = `SELECT CAST(COALESCE(SUM(charge), 0) AS BIGINT) AS bytes FROM attachments
  WHERE account_id = ? AND expires_at > ?`;
const ADD = `INSERT INTO attachments VALUES (?, ?, ?, ?, 'unfinished', ?) ON CONFLICT (id) DO NOTHING`;
const COMPLETE = `UPDATE attachments SET state = 'complete', expires_at = ? WHERE id = ? AND state <> 'removed' RETURNING id`;
const REMOVE = `INSERT INTO attachments VALUES (?, ?, 0, 0, 'removed', ?)
  ON CONFLICT (id) DO UPDATE SET charge = 0, state = 'removed', expires_at = excluded.expires_at
  WHERE attachments.account_id = excluded.account_id RETURNING id`;

const gone = (): SealstreamError =>
  new SealstreamError('ATTACHMENT_EXPIRED', 'The Relay does not have the attachment: it has expired, or was removed');
const misfit = (): SealstreamError => new SealstreamError('ATTACHMENT_INVALID', 'The attachment has no such part');
const incomplete = (): SealstreamError =>
  new SealstreamError('ATTACHMENT_INCOMPLETE', 'The Relay lacks parts of the attachment', { retryable: true });

type Names = 'fileLimit' | 'createFile' | 'uploadPart' | 'completeFile' | 'removeFile' | 'downloadPart';

/** The database has a row for each file, and none for a part, so that an upload makes no mail wait for a commit. */
export function attachmentRoutes(context: Context): Handlers<Names> {
  const { storage, clock, settings, count } = context;
  const { attachmentBytes, accountAttachmentBytes } = settings.limits;

  function parts(): PartStorage {
    if (context.parts) return context.parts;
    throw new SealstreamError('UNSUPPORTED', 'This Relay has no storage for attachments');
  }

  const find = async (sql: Reader, id: string): Promise<StoredFile | undefined> =>
    (await sql.all<StoredFile>(FILE, id))[0];

  /** Another account's file is refused as an unknown one is. */
  async function current(sql: Reader, id: string, owner?: Device): Promise<StoredFile> {
    const file = await find(sql, id);
    if (!file || file.state === 'removed' || file.expiresAt <= clock.runningTime()) throw gone();
    if (owner && file.accountId !== owner.accountId) throw gone();
    return file;
  }

  async function reserve(tx: Transaction, { attachmentId, paddedSize }: NewFile, caller: Device): Promise<void> {
    await lockOwnAccount(tx, caller);
    if (await find(tx, attachmentId)) return;
    const [now, charge] = [clock.runningTime(), Math.max(paddedSize, MIN_CHARGE_BYTES)];
    const [used] = await tx.all<{ bytes: number }>(USED, caller.accountId, now);
    if ((used?.bytes ?? 0) + charge > accountAttachmentBytes) {
      const message = `This account's attachments would pass the Relay's quota of ${accountAttachmentBytes} bytes. Room comes back as earlier ones expire`;
      throw new SealstreamError('ATTACHMENT_QUOTA_EXCEEDED', message);
    }
    await tx.all(ADD, attachmentId, caller.accountId, paddedSize, charge, now + UNFINISHED_MS);
  }

  return {
    fileLimit: () => (parts(), { maxBytes: attachmentBytes }),

    async createFile(file, { caller }) {
      const stored = parts();
      if (file.paddedSize > paddedSize(attachmentBytes))
        throw new SealstreamError(
          'ATTACHMENT_TOO_LARGE',
          `The Relay takes attachments of up to ${attachmentBytes} bytes`,
        );
      await storage.write((tx) => reserve(tx, file, caller));
      if ((await current(storage, file.attachmentId, caller)).paddedSize !== file.paddedSize)
        throw new SealstreamError('ATTACHMENT_INVALID', 'The attachment was created with another size');
      return { storedParts: await stored.list(file.attachmentId) };
    },

    async uploadPart({ attachmentId, index, bytes }, { caller }) {
      const file = await current(storage, attachmentId, caller);
      if (bytes.length === 0 || bytes.length !== layoutOf(file.paddedSize).partBytes(index)) throw misfit();
      if (file.state === 'complete') return {};
      await parts().put(attachmentId, index, bytes);
      count('attachmentBytesUploaded', bytes.length);
      // A part that was under way while its file was removed must not stay behind.
      if (((await find(storage, attachmentId))?.state ?? 'removed') === 'removed') await parts().remove(attachmentId);
      return {};
    },

    async completeFile({ attachmentId }, { caller }) {
      const file = await current(storage, attachmentId, caller);
      if ((await parts().list(attachmentId)).length <= layoutOf(file.paddedSize).lastPart) throw incomplete();
      const changed = await storage.write((tx) =>
        tx.all(COMPLETE, clock.runningTime() + settings.retentionMs, attachmentId),
      );
      if (changed.length === 0) throw gone();
      if (file.state !== 'complete') count('attachmentsStored', 1);
      return {};
    },

    async removeFile({ attachmentId }, { caller }) {
      const stored = parts();
      const own = await storage.write((tx) =>
        tx.all(REMOVE, attachmentId, caller.accountId, clock.runningTime() + UNFINISHED_MS),
      );
      if (own.length > 0) await stored.remove(attachmentId);
      return {};
    },

    // It serves an unfinished file too, since a database that was restored may not know that the upload ended.
    async downloadPart({ attachmentId, index }) {
      const file = await current(storage, attachmentId);
      if (index > layoutOf(file.paddedSize).lastPart) throw misfit();
      const bytes = await parts().get(attachmentId, index);
      if (!bytes) throw gone();
      count('attachmentBytesDownloaded', bytes.length);
      return bytes;
    },
  };
}
