import { IDS_PER_ACK } from '../wire/limits.js';
import type { MailboxMessage, RelayReceipt } from '../wire/mailbox.js';

/** A durable message or a Relay receipt: something that the Relay keeps until it is acknowledged. */
export type Item = {
  /** The Relay has more behind it, and would send that in answer to a `credit` frame. */
  readonly more?: boolean;
  /** The work on another copy has succeeded. */
  handled?: boolean;
} & (
  | { readonly kind: 'message'; readonly id: string; readonly message: MailboxMessage }
  | { readonly kind: 'receipt'; readonly id: string; readonly receipt: RelayReceipt }
);

export const messageItem = (message: MailboxMessage): Item => ({ kind: 'message', id: message.messageId, message });
export const receiptItem = (receipt: RelayReceipt): Item => ({ kind: 'receipt', id: receipt.receiptId, receipt });

export const isReceipt = ({ kind }: Item): boolean => kind === 'receipt';

export function countReceipts(items: readonly Item[]): number {
  return items.reduce((count, item) => (isReceipt(item) ? count + 1 : count), 0);
}

/** Splits ids into what one request or frame can carry. No ids make one empty chunk. */
export function inChunks(ids: readonly string[]): readonly (readonly string[])[] {
  const length = Math.max(1, Math.ceil(ids.length / IDS_PER_ACK));
  return Array.from({ length }, (_, index) => ids.slice(index * IDS_PER_ACK, (index + 1) * IDS_PER_ACK));
}
