// The writes to the history. Messages enter it only with the option `history`. What it has is kept up to date in any case.

import type { Bytes } from '../../../core/bytes.js';
import { type Payload, readPayload } from '../../../protocol/content.js';
import type { StoredEntry } from '../../../protocol/history.js';
import { conversationKey, messageIdOf } from '../../../protocol/ids.js';
import type { EntryRow } from '../../../store/entries.js';
import { messageKey } from '../../../store/inbox.js';
import type { Send } from '../../../store/sends.js';
import type { Tx } from '../../client-store.js';
import type { Self, Uses } from '../../core.js';
import { conversationOf, type Received } from '../../inbox/work.js';
import { envelopeOf } from '../messages/envelope.js';
import { newEntry } from './entries.js';

type Deps = Uses<'runtime' | 'events'>;

const POSITIONS_PER_MS = 1000;
/** Leaves room to count on from a date that is absurd. */
const MAX_POSITION_FROM_CLOCK = 2 ** 52;

/** Starts the timer of a disappearing message, of which `elapsedMs` have passed on another device. */
export function startTimer(
  { runtime, events }: Deps,
  tx: Tx,
  messageId: string,
  expiresInMs: number,
  elapsedMs = 0,
): void {
  const at = Math.floor(runtime.wallNow()) + expiresInMs - Math.max(0, elapsedMs);
  tx.expiries.set(messageId, Math.min(at, Number.MAX_SAFE_INTEGER));
  tx.afterCommit(() => events.expirySet$.next());
}

/** Adds a message that the history has never had. */
export function addEntry({ events }: Deps, tx: Tx, key: string, row: Omit<EntryRow, 'conversation'>): void {
  const { id, groupId, sentTo, sender } = row.entry.message;
  const conversation =
    tx.conversations.numberOf(key) ?? tx.conversations.add(key, groupId ? { groupId } : (sentTo ?? sender.account));
  tx.entries.add({ ...row, conversation });
  events.inCommit.messageKept.fire(tx, id);
}

/**
 * After all that the history has, whatever the sender's clock says. `at` is by the Relay's clock. A later device counts
 * from a little later, so that its messages follow those of an archive from the same millisecond.
 */
function nextPosition(self: Self, { entries }: Tx, at: number): number {
  return Math.max(
    entries.lastPosition() + 1,
    Math.min((at + self.deviceId) * POSITIONS_PER_MS, MAX_POSITION_FROM_CLOCK),
  );
}

export function keepReceived(deps: Deps & Uses<'self'>, tx: Tx, received: Received<'message'>): void {
  const { self } = deps;
  const {
    id,
    sender,
    enqueuedAt,
    identityKey = tx.contacts.get(sender.accountId)?.identityKey ?? '',
  } = received.arrival;
  if (tx.entries.positionOf(id) !== undefined) return;
  const isOwn = sender.accountId === self.accountId;
  const entry = newEntry(envelopeOf(self, received), identityKey, isOwn ? 'sent' : undefined);
  const { expiresInMs } = entry.message;
  if (isOwn && expiresInMs) startTimer(deps, tx, id, expiresInMs, tx.now - enqueuedAt);
  addEntry(deps, tx, conversationOf(self, received), {
    position: nextPosition(self, tx, enqueuedAt),
    isUnread: !isOwn,
    entry,
  });
}

/** A message that is sent again after a failure takes the place of the failed one. */
export function keepSent(
  deps: Deps & Uses<'self'>,
  tx: Tx,
  send: Send,
  payload: Bytes,
  replaces: Send | undefined,
): void {
  const { self } = deps;
  const id = messageIdOf(self, send.clientMessageId, send.tag);
  if (replaces) {
    const failed = tx.entries.positionOf(messageIdOf(self, replaces.clientMessageId, replaces.tag));
    if (failed !== undefined) removeEntry(deps, tx, failed);
    tx.entries.forgetRemoved(id);
  }
  if (tx.entries.positionOf(id) !== undefined) return;
  const sent = { ...(readPayload(payload) as Payload<'message'>), arrival: { id, sender: self, sealed: false } };
  const entry = newEntry(envelopeOf(self, sent), self.identityKey, 'pending');
  addEntry(deps, tx, conversationKey(send.to), {
    position: nextPosition(self, tx, tx.now),
    isUnread: false,
    entry,
  });
  for (const file of send.files ?? []) tx.keptFiles.add(file.id);
}

/** A retracted message has nothing left to read, so it counts as read. */
export function changeEntry(deps: Deps, tx: Tx, row: EntryRow, entry: StoredEntry): void {
  if (entry === row.entry) return;
  tx.entries.replace(row, entry);
  if (!entry.retracted) return;
  releaseFiles(deps, tx, row);
  markEntryRead(deps, tx, { ...row, entry });
}

export function markEntryRead(deps: Deps, tx: Tx, row: EntryRow, elapsedMs?: number): void {
  if (!row.isUnread) return;
  const { id, expiresInMs } = row.entry.message;
  tx.entries.markRead(row);
  if (expiresInMs) startTimer(deps, tx, id, expiresInMs, elapsedMs);
}

export function removeEntry(deps: Deps, tx: Tx, position: number): void {
  const row = tx.entries.remove(position);
  if (!row) return;
  releaseFiles(deps, tx, row);
  dropPending(deps, tx, row.entry.message.id, inboxSeqOf(tx, row));
}

export function inboxSeqOf({ inbox }: Tx, { entry: { message } }: EntryRow): number | undefined {
  return inbox.firstSeqOf(messageKey(message.clientMessageId, message.id));
}

/** A message that is erased must not live on in the inbox, where it waits for a consumer or a failing hook. */
export function dropPending({ events }: Deps, tx: Tx, messageId: string, seq: number | undefined): void {
  if (seq === undefined || !tx.inbox.attempts(seq)) return;
  tx.inbox.finish([seq]);
  events.inCommit.messageHandled.fire(tx, messageId);
}

function releaseFiles({ events }: Deps, tx: Tx, { entry }: EntryRow): void {
  const fileIds = (entry.message.attachments ?? []).map(({ id }) => id).filter((id) => !tx.keptFiles.isNamed(id));
  for (const id of fileIds) tx.keptFiles.delete(id);
  if (fileIds.length > 0) events.inCommit.filesReleased.fire(tx, fileIds);
}
