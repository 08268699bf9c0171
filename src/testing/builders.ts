import type { DecryptedEnvelope } from '../client/api.js';
import type { MailboxMessage, MailboxPage, RelayReceipt } from '../wire/mailbox.js';
import { START_DATE_MS } from './machine.js';

const RECEIPT_ID_LENGTH = 43;
const PEER = { accountId: '00000000-0000-8000-8000-000000000001', deviceId: 1 };

/** A message as a mailbox holds it. */
export function message(messageId: string, fields: Partial<MailboxMessage> = {}): MailboxMessage {
  const envelope = Buffer.from(messageId).toString('base64');
  return { messageId, sender: PEER, envelope, enqueuedAt: START_DATE_MS, ...fields };
}

/** A Relay receipt. Its id is `name`, padded with underscores to the length that the wire asks for. */
export function receipt(name: string, fields: Partial<RelayReceipt> = {}): RelayReceipt {
  const receiptId = name.padEnd(RECEIPT_ID_LENGTH, '_');
  return { receiptId, recipient: PEER, messageIds: [name], deliveredAt: START_DATE_MS, ...fields };
}

function numbered(count: number, prefix: string, from: number): string[] {
  return Array.from({ length: count }, (_, index) => `${prefix}${from + index}`);
}

/** Messages `m1`, `m2` and so on, numbered from `from`. */
export function messages(count: number, from = 1): MailboxMessage[] {
  return numbered(count, 'm', from).map((id) => message(id));
}

/** Relay receipts `r1`, `r2` and so on, numbered from `from`. */
export function receipts(count: number, from = 1): RelayReceipt[] {
  return numbered(count, 'r', from).map((name) => receipt(name));
}

export type Mail = MailboxMessage | RelayReceipt;

export function isReceipt(mail: Mail): mail is RelayReceipt {
  return 'receiptId' in mail;
}

/** The answer to a pull. A string stands for the message of that id. */
export function page(
  mail: readonly (string | MailboxMessage | RelayReceipt)[] = [],
  fields: Partial<MailboxPage> = {},
): MailboxPage {
  const items = mail.map((item) => (typeof item === 'string' ? message(item) : item));
  const pageMessages = items.filter((item): item is MailboxMessage => !isReceipt(item));
  return { messages: pageMessages, receipts: items.filter(isReceipt), ...fields };
}

/** A message as a handler gets it, for testing a handler with no client. The same fields give the same `id`. */
export function decryptedEnvelope(fields: Partial<DecryptedEnvelope> = {}): DecryptedEnvelope {
  const { sender = { account: 'alice', deviceId: 1 }, clientMessageId = 'm1' } = fields;
  const id = `${sender.account}:${clientMessageId}`;
  return { id, clientMessageId, sender, body: 'hello', sentAt: START_DATE_MS, arrivedSealed: false, ...fields };
}

/** Ids for a timeline: receipts lose their padding, and a run such as `m1 m2 m3 m4` becomes `m1..m4`. */
export function shortIds(ids: readonly string[]): string[] {
  const runs: string[][] = [];
  for (const id of ids.map((full) => (full.length === RECEIPT_ID_LENGTH ? full.replace(/_+$/, '') : full))) {
    const run = runs.at(-1);
    const successor = run?.at(-1)?.replace(/\d+$/, (number) => String(Number(number) + 1));
    if (run && id === successor && id !== run.at(-1)) run.push(id);
    else runs.push([id]);
  }
  return runs.flatMap((run) => (run.length > 3 ? `${run[0]}..${run.at(-1)}` : run));
}
