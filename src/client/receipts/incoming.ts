import { RecentMap } from '../../core/recent-map.js';
import { serialOf } from '../../crypto/labels.js';
import type { Send } from '../../store/sends.js';
import type { Tables } from '../../store/tables.js';
import type { DeviceAddress, RelayReceipt } from '../../wire/mailbox.js';
import type { Receipt } from '../api.js';
import type { ReceiptContent } from '../content/payload.js';
import type { Context, Tx } from '../context.js';
import { advance } from '../outbox/sends.js';

const TRACKED_FAILING_RECEIPTS = 1000;

/** Tells whether a send went to `accountId`. Nobody else's receipt may touch it. */
function sentTo(tables: Tables, accountId: string): (send: Send | undefined) => send is Send {
  const groups = new Map<string, boolean>();
  return (send): send is Send => {
    if (!send) return false;
    if ('accountId' in send.to) return send.to.accountId === accountId;
    const { groupId } = send.to;
    if (!groups.has(groupId)) {
      const group = tables.groups.get(groupId);
      groups.set(groupId, !!(group?.members[accountId] ?? group?.former[accountId]));
    }
    return groups.get(groupId) === true;
  };
}

/** Applies a peer's receipt to our sends, finished or not, and gives the ids that it had a right to name. */
export function applyReceipt(
  context: Context,
  tx: Tx,
  from: DeviceAddress,
  { state, clientMessageIds }: ReceiptContent,
): string[] {
  const sends = [...new Set(clientMessageIds)].map((id) => tx.sends.find(id)).filter(sentTo(tx, from.accountId));
  for (const send of sends) {
    const advanced = advance(context, tx, send, state);
    if (advanced !== send) tx.sends.update(advanced);
    if (state !== 'delivered') continue;
    tx.copies.delete(send.serial, from);
    tx.sends.releasePayload(send.serial);
  }
  return sends.map(({ clientMessageId }) => clientMessageId);
}

/** Puts Relay receipts into the app's terms. They change nothing in the store: the Relay's word proves no delivery. */
export function relayReceiptListener(
  context: Context,
  announce: (receipt: Receipt, attempt: number) => Promise<void>,
): (receipt: RelayReceipt) => Promise<void> {
  const failures = new RecentMap<string, number>(TRACKED_FAILING_RECEIPTS);
  return async ({ receiptId, recipient, messageIds, deliveredAt }) => {
    const tables = context.peek();
    const account = tables.contacts.get(recipient.accountId)?.name;
    const sends = messageIds.map((key) => tables.sends.get(serialOf(key))).filter(sentTo(tables, recipient.accountId));
    if (account === undefined || sends.length === 0) return;
    const attempt = (failures.get(receiptId) ?? 0) + 1;
    failures.set(receiptId, attempt);
    const clientMessageIds = sends.map(({ clientMessageId }) => clientMessageId);
    await announce(
      { kind: 'relay', from: { account, deviceId: recipient.deviceId }, clientMessageIds, at: deliveredAt },
      attempt,
    );
    failures.delete(receiptId);
  };
}
