import { PAGE_MESSAGES, PAGE_RECEIPTS } from '../../wire/limits.js';
import type {
  Acknowledgment,
  AcknowledgmentResult,
  MailboxMessage,
  MailboxPage,
  RelayReceipt,
} from '../../wire/mailbox.js';
import { isReceipt, type Mail } from '../builders.js';

export interface StoredMail {
  readonly add: (mail: Mail) => void;
  readonly pull: (cursor?: string) => MailboxPage;
  readonly acknowledge: (acknowledgment: Acknowledgment) => AcknowledgmentResult;
  readonly ids: () => string[];
}

/** The mailbox behind a script's default answers. Its cursor is the id of a page's last message. */
export function storedMail(): StoredMail {
  const messages = new Map<string, MailboxMessage>();
  const receipts = new Map<string, RelayReceipt>();
  const positions = new Map<string, number>();
  const positionOf = (id = ''): number => positions.get(id) ?? -1;

  return {
    add(mail) {
      if (isReceipt(mail)) return void receipts.set(mail.receiptId, mail);
      if (!positions.has(mail.messageId)) positions.set(mail.messageId, positions.size);
      messages.set(mail.messageId, mail);
    },
    pull(cursor) {
      const waiting = [...messages.values()].filter(({ messageId }) => positionOf(messageId) > positionOf(cursor));
      const served = waiting.slice(0, PAGE_MESSAGES);
      const servedReceipts = [...receipts.values()].slice(0, served.length < PAGE_MESSAGES ? PAGE_RECEIPTS : 0);
      return {
        messages: served,
        receipts: servedReceipts,
        nextCursor: served.at(-1)?.messageId,
        retainedWork: waiting.length > served.length || receipts.size > servedReceipts.length,
      };
    },
    acknowledge: ({ messageIds, receiptIds = [] }) => ({
      acknowledged: messageIds.filter((id) => messages.delete(id)).length,
      receiptsAcknowledged: receiptIds.filter((id) => receipts.delete(id)).length,
    }),
    ids: () => [...messages.keys(), ...receipts.keys()],
  };
}
