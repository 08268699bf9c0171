import type { FileSource } from '../../../core/blobs.js';
import { fromUtf8 } from '../../../core/bytes.js';
import { SealstreamError } from '../../../core/errors.js';
import { ArchiveCipher, archiveInvalid } from '../../../protocol/archive.js';
import type { BlockEntry } from '../../../protocol/blocks.js';
import { encodeBody } from '../../../protocol/body.js';
import {
  archiveOwner,
  blockRecord,
  type EntryRecord,
  entryRecord,
  pinRecord,
  type PinRecord,
} from '../../../protocol/history.js';
import { conversationKey } from '../../../protocol/ids.js';
import type { EntryRow } from '../../../store/entries.js';
import { accountIdOf } from '../../../wire/account-name.js';
import { parseJson } from '../../../wire/codec.js';
import type { Tx } from '../../client-store.js';
import { changeBlocks } from '../blocks/block-list.js';
import { eraseEdited, eraseRetracted, FINAL_VERSION } from '../messages/outdated.js';
import type { Needs } from '../parts.js';
import { entryView, withCopy, withRetraction, withState } from './entries.js';
import { addEntry, changeEntry, markEntryRead } from './history.js';

type Deps = Needs<'self' | 'runtime' | 'store' | 'events' | 'report' | 'withKeys' | 'outbox'>;

interface Frame {
  readonly pins: readonly PinRecord['pin'][];
  readonly blocks: readonly BlockEntry[];
  readonly entries: readonly EntryRecord[];
}

/** A later release may add records of other kinds, which are left out. */
function readRecords(records: unknown): Frame {
  const has = (field: string): unknown[] => (records as unknown[]).filter((record) => field in Object(record));
  if (Array.isArray(records)) {
    const [pins, blocks, entries] = [has('pin'), has('block'), has('entry')];
    if (pins.every(pinRecord.is) && blocks.every(blockRecord.is) && entries.every(entryRecord.is))
      return { pins: pins.map(({ pin }) => pin), blocks: blocks.map(({ block }) => block), entries };
  }
  throw archiveInvalid('it holds an ill-formed record');
}

async function* frames(
  { self, runtime }: Deps,
  cipher: ArchiveCipher,
  archive: FileSource,
): AsyncGenerator<Frame, void> {
  let [index, offset] = [0, cipher.header.length];
  do {
    const { content, end } = await runtime.hold(cipher.readFrame(archive, index, offset));
    const value = parseJson(fromUtf8(content));
    offset = end;
    if (index++ > 0) yield readRecords(value);
    else if (!archiveOwner.is(value)) throw archiveInvalid('it names no account');
    else if (value.account !== self.account)
      throw new SealstreamError('ARCHIVE_ACCOUNT_MISMATCH', 'The archive belongs to another account');
  } while (offset < archive.size);
}

function addPins({ self }: Deps, { contacts }: Tx, pins: Frame['pins']): void {
  for (const { accountId, identityKey, name, trusted } of pins) {
    if (accountId === self.accountId || contacts.get(accountId)) continue;
    contacts.set({ accountId, identityKey, trusted, name: name && accountIdOf(name) === accountId ? name : undefined });
  }
}

function mergeEntry(deps: Deps, tx: Tx, row: EntryRow, { entry: copy, isUnread }: EntryRecord): void {
  const entry = withCopy(row.entry, copy);
  const { id } = entry.message;
  changeEntry(deps, tx, row, entry);
  if (!isUnread) markEntryRead(deps, tx, row);
  if (entry.retracted !== row.entry.retracted) eraseRetracted(deps, tx, id);
  else if (entry.edit && entry.edit !== row.entry.edit)
    eraseEdited(deps, tx, id, entry.edit.version, encodeBody(entryView(entry).body));
}

/** New messages keep their positions, as far as those are free, and so their order. Gives the last position taken. */
function addEntries(deps: Deps, tx: Tx, records: Frame['entries'], last: number): number {
  for (const record of records) {
    const { entry, isUnread } = record;
    const { id, groupId, sentTo, sender, expiresInMs } = entry.message;
    const known = tx.entries.positionOf(id);
    if (known !== undefined) {
      for (const row of tx.entries.at([known])) mergeEntry(deps, tx, row, record);
    } else if (!expiresInMs) {
      last = tx.entries.freePositionFrom(Math.max(record.position, last + 1));
      const key = conversationKey(groupId ? { groupId } : { accountId: accountIdOf(sentTo ?? sender.account) });
      // No outbox is behind a message that was pending when the archive was made.
      const settled = entry.state === 'pending' ? withState(entry, 'failed') : entry;
      const isRetracted = tx.updateVersions.get(id) === FINAL_VERSION;
      addEntry(deps, tx, key, {
        position: last,
        isUnread: isUnread && !isRetracted,
        entry: isRetracted ? withRetraction(settled) : settled,
      });
      deps.events.inCommit.messageHandled.fire(tx, id);
    }
  }
  return last;
}

/** Reads the archive twice, so that nothing is written before all of it has passed its checks. */
export async function importArchive(deps: Deps, archive: FileSource, passphrase: string): Promise<void> {
  const cipher = await deps.runtime.hold(ArchiveCipher.open(archive, passphrase));
  for (const checked = frames(deps, cipher, archive); !(await checked.next()).done;);

  let last = 0;
  for await (const { pins, blocks, entries } of frames(deps, cipher, archive)) {
    const accountIds = pins.map(({ accountId }) => accountId);
    if (pins.length > 0) await deps.withKeys(accountIds, (op) => op.write((tx) => addPins(deps, tx, pins)));
    last = await deps.store.write((tx) => (changeBlocks(deps, tx, blocks), addEntries(deps, tx, entries, last)));
  }
}
