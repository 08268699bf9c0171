import { decodeBody, type EncodedBody } from '../../../protocol/body.js';
import type { Payload } from '../../../protocol/content.js';
import type { StoredEntry } from '../../../protocol/history.js';
import { conversationKey } from '../../../protocol/ids.js';
import type { EntryRow } from '../../../store/entries.js';
import { accountIdOf } from '../../../wire/account-name.js';
import type { Tx } from '../../client-store.js';
import type { Self } from '../../core.js';
import { type Arrival, conversationOf } from '../../inbox/work.js';
import { withEdit, withReaction, withRetraction } from '../conversations/entries.js';
import { changeEntry, inboxSeqOf } from '../conversations/history.js';
import { eraseEdited, eraseRetracted, FINAL_VERSION } from '../messages/outdated.js';
import type { Needs } from '../parts.js';

/** An update, with who made it. One that this device makes has the same shape. */
export type Update = Payload<'update'> & { readonly arrival: Pick<Arrival, 'sender' | 'identityKey'> };

/** What the store knows of the message that an update names. */
export interface Original {
  readonly authorId: string;
  /** Undefined if the author has had a new identity since. */
  readonly identityKey?: string;
  /** Undefined for a message that version 0.1 received. */
  readonly conversation?: string;
  /** Absent if the history does not have it. */
  readonly row?: EntryRow;
  /** Its place in the inbox, where it may still be pending. */
  readonly seq?: number;
}

const VERSION_DIGITS = 16;

/** Orders all the updates of one account, the same way on every device. */
export function versionOf({ content: { change, at, serial }, arrival: { sender } }: Update): string {
  if (change === 'retraction') return FINAL_VERSION;
  return [at, sender.deviceId, serial].map((number) => String(number).padStart(VERSION_DIGITS, '0')).join('.');
}

/** The `at` in a version. */
export const timeOf = (version = ''): number => Number(version.slice(0, VERSION_DIGITS));

export const bodyOf = ({ content: { encoding = 'bytes' }, body }: Update): EncodedBody => ({ encoding, bytes: body });

/** Asks the history, and then the markers and the sends, which a store without one has too. */
export function findOriginal(self: Self, tx: Tx, messageId: string): Original | undefined {
  const row = tx.entries.find(messageId);
  if (row) {
    const { message, identityKey } = row.entry;
    const conversation = tx.conversations.keyOf(row.conversation);
    return { authorId: accountIdOf(message.sender.account), identityKey, conversation, row, seq: inboxSeqOf(tx, row) };
  }
  const received = tx.inbox.findMessage(messageId);
  if (received) {
    const { accountId, conversation, isUnderOldKey, seq } = received;
    return {
      authorId: accountId,
      conversation,
      seq,
      identityKey: isUnderOldKey ? undefined : tx.contacts.get(accountId)?.identityKey,
    };
  }
  const send = tx.sends.findByMessageId(self, messageId);
  return send && { authorId: self.accountId, identityKey: self.identityKey, conversation: conversationKey(send.to) };
}

/** Why an update does not count. That its sender may write to the conversation which it names is checked before. */
export function objectionTo(
  self: Self,
  update: Update,
  { authorId, identityKey, conversation }: Original,
): string | undefined {
  const { content, arrival } = update;
  const named = conversationOf(self, update);
  const isPossible = !!content.group || authorId === named || authorId === self.accountId;
  if (!isPossible || (conversation ?? named) !== named) return 'the message belongs to another conversation';
  if (content.change === 'reaction') return undefined;
  if (authorId !== arrival.sender.accountId) return 'another account sent the message';
  return identityKey && identityKey === arrival.identityKey
    ? undefined
    : 'the message was sent under another identity key';
}

function updated(entry: StoredEntry, update: Update): StoredEntry {
  const { change, emoji, at } = update.content;
  const version = versionOf(update);
  if (change === 'reaction') return withReaction(entry, { account: update.arrival.sender.account, emoji, version });
  return change === 'edit' ? withEdit(entry, { at, version }, decodeBody(bodyOf(update))) : withRetraction(entry);
}

const subjectOf = ({ content, arrival }: Update): string =>
  content.change === 'reaction' ? arrival.sender.accountId : '';

/** The version of what an update would replace. After a retraction, that is the final one. */
export function currentVersion({ updateVersions }: Tx, update: Update, row: EntryRow | undefined): string | undefined {
  const {
    content: { messageId, change },
    arrival,
  } = update;
  if (row ? row.entry.retracted : updateVersions.get(messageId) === FINAL_VERSION) return FINAL_VERSION;
  if (!row) return updateVersions.get(messageId, subjectOf(update));
  const { edit, reactions } = row.entry;
  return change === 'reaction'
    ? reactions?.find(({ account }) => account === arrival.sender.account)?.version
    : edit?.version;
}

/** Applies an update that counts. Doing so twice changes nothing. True if it has cancelled a message before that left. */
export function applyUpdate(
  deps: Needs<'self' | 'runtime' | 'events' | 'report' | 'outbox'>,
  tx: Tx,
  update: Update,
  row?: EntryRow,
): boolean {
  const { change, messageId } = update.content;
  if (row) changeEntry(deps, tx, row, updated(row.entry, update));
  else tx.updateVersions.set(messageId, subjectOf(update), versionOf(update), tx.stamp);
  if (update.arrival.sender.accountId !== deps.self.accountId) return false;
  if (change === 'edit' && !row?.entry.retracted) eraseEdited(deps, tx, messageId, versionOf(update), bodyOf(update));
  return change === 'retraction' && eraseRetracted(deps, tx, messageId);
}
