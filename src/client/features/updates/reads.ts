import { dequal } from 'dequal';
import { asSealstreamError, hasCode } from '../../../core/errors.js';
import { conversationKey } from '../../../protocol/ids.js';
import { IDS_PER_DELIVERY_RECEIPT, MAX_ID_LENGTH } from '../../../protocol/limits.js';
import type { EntryRow } from '../../../store/entries.js';
import { accountIdOf, accountName } from '../../../wire/account-name.js';
import { groupId as groupIdCodec } from '../../../wire/groups.js';
import type { DecryptedEnvelope, MessageRef } from '../../api.js';
import type { Tx } from '../../client-store.js';
import { chunksOf, groupBy, inTurns } from '../../concurrency.js';
import { is } from '../../input.js';
import { ENTRIES_PER_STEP } from '../../limits.js';
import { mayHaveOtherDevices, queueControl } from '../../outbox/jobs.js';
import { markEntryRead } from '../conversations/history.js';
import type { Needs } from '../parts.js';
import { OutgoingReceipts } from '../receipts/outgoing.js';
import { REPAIR_JOB } from '../retries/request.js';
import { updateQueueOf } from './jobs.js';

/** Marks messages as read: in the history, for their senders, and on this account's other devices. */
export class Reads {
  readonly #inTurn = inTurns();

  constructor(
    private readonly parts: Needs<'self' | 'runtime' | 'store' | 'events' | 'report' | 'outbox' | 'readyToSend'>,
    private readonly receipts: OutgoingReceipts,
  ) {
    parts.outbox.define({ 'own-notice': REPAIR_JOB });
  }

  /** Resolves when the receipts are sent. */
  mark(state: 'read' | 'viewed', messages: readonly MessageRef[]): Promise<void> {
    this.parts.readyToSend();
    return this.receipts.mark(state, messages, (tx) => this.#record(tx, messages));
  }

  /** Resolves when the store has it. The receipts stay owed until they are sent. */
  markConversation(conversation: number): Promise<void> {
    const { store } = this.parts;
    const last = store.read().entries.lastPosition();
    const unreadAfter = (position: number): EntryRow[] =>
      store
        .read()
        .entries.unread(conversation, position, ENTRIES_PER_STEP)
        .filter((row) => row.position <= last);

    return this.#inTurn(async () => {
      for (let rows = unreadAfter(0); rows.length > 0; rows = unreadAfter(rows.at(-1)?.position ?? last))
        await this.#markOffline(rows.map(({ entry }) => entry.message));
      await store.write(({ entries }) => entries.markAllRead(conversation, last));
    });
  }

  #markOffline(messages: readonly MessageRef[]): Promise<void> {
    this.parts.readyToSend();
    let isStored = false;
    return new Promise((resolve, reject) => {
      const write = (tx: Tx): void => {
        this.#record(tx, messages);
        tx.afterCommit(() => ((isStored = true), resolve()));
      };
      this.receipts.mark('read', messages, write).catch((thrown: unknown) => {
        const error = asSealstreamError(thrown);
        // Writes run in order, so after this one we know whether it was ours that failed.
        const told = (): void => {
          if (!isStored) reject(error);
          // These are for connection$ and identityChanges$ to tell.
          else if (!hasCode(error, 'RELAY_UNREACHABLE', 'UNTRUSTED_IDENTITY')) this.parts.report(error);
        };
        this.parts.store.write(() => undefined).then(told, told);
      });
    });
  }

  #record(tx: Tx, messages: readonly MessageRef[]): void {
    const { self } = this.parts;
    const read: { id: string; groupId?: string }[] = [];
    for (const message of messages) {
      const row = rowOf(tx, message);
      const { id, groupId } = row?.entry.message ?? (message as Partial<DecryptedEnvelope>);
      if (row) markEntryRead(this.parts, tx, row);
      const isNews = row ? row.isUnread : accountName(message.sender.account) !== self.account;
      if (isNews && isMessageId(id)) read.push({ id, groupId: groupIdCodec.is(groupId) ? groupId : undefined });
    }
    if (!mayHaveOtherDevices(this.parts, tx)) return;

    const job = {
      kind: 'own-notice',
      queue: updateQueueOf(self),
      accountId: self.accountId,
      name: self.account,
      capability: 'updates',
    } as const;
    for (const same of groupBy(read, ({ groupId = '' }) => groupId)) {
      for (const messageIds of chunksOf([...new Set(same.map(({ id }) => id))], IDS_PER_DELIVERY_RECEIPT))
        queueControl(
          this.parts,
          tx,
          { kind: 'read', from: self.account, messageIds, groupId: same[0].groupId, at: tx.now },
          [job],
        );
    }
  }
}

const isMessageId = (id: unknown): id is string => !is.text(1, MAX_ID_LENGTH)(id);

/** A reference need not have an `id`, though a whole message has one. */
function rowOf({ entries, conversations }: Tx, message: MessageRef & { id?: unknown }): EntryRow | undefined {
  if (entries.lastPosition() === 0) return undefined;
  if (isMessageId(message.id)) return entries.find(message.id);
  const { sender, groupId, clientMessageId } = message;
  const account = accountName(sender.account);
  const conversation = conversations.numberOf(
    conversationKey(groupId ? { groupId } : { accountId: accountIdOf(account) }),
  );
  return entries
    .unreadWith(conversation ?? 0, clientMessageId)
    .find(({ entry }) => dequal(entry.message.sender, { account, deviceId: sender.deviceId }));
}
