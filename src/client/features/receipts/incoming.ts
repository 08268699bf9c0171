import { type Observable, Subject } from 'rxjs';
import { RecentMap } from '../../../core/recent-map.js';
import type { Payload } from '../../../protocol/content.js';
import { serialOf, serialOfEdit } from '../../../protocol/ids.js';
import type { Send } from '../../../store/sends.js';
import type { Tables } from '../../../store/tables.js';
import type { DeviceAddress, RelayReceipt } from '../../../wire/mailbox.js';
import type { Receipt } from '../../api.js';
import type { Tx } from '../../client-store.js';
import type { Received } from '../../inbox/work.js';
import { advance } from '../../outbox/sends.js';
import type { Needs } from '../parts.js';

const TRACKED_FAILING_RECEIPTS = 1000;
/** As for a Relay receipt. */
const RECEIPT_ATTEMPTS = 10;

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

const sendsNamed = (tx: Tx, ids: readonly string[]): Send[] =>
  [...new Set(ids)].flatMap((id) => tx.sends.find(id) ?? []);

/** The device has the message, so its retry copy goes, and with the last of those the plaintext. */
function releaseCopy(tx: Tx, { serial }: Pick<Send, 'serial'>, device: DeviceAddress): void {
  tx.copies.delete(serial, device);
  tx.sends.releasePayload(serial);
}

/** Applies what peers and the Relay say of our sends, and gives `receipts$`. */
export function incomingReceipts(
  parts: Needs<'self' | 'config' | 'store' | 'events' | 'hooks' | 'inbox'>,
): Observable<Receipt> {
  const { self, config, store, events, hooks, inbox } = parts;
  const receipts$ = new Subject<Receipt>();
  const failures = new RecentMap<string, number>(TRACKED_FAILING_RECEIPTS);
  events.closed$.subscribe({ complete: () => receipts$.complete() });

  async function tellApp(value: Receipt, attempt: number): Promise<void> {
    await hooks.run({ name: 'onReceipt', handler: config.hooks.onReceipt, value, attempt });
    receipts$.next(value);
  }

  /** Moves our sends forward, finished or not. The app hears only of the ids that the peer had a right to name. */
  function accept(tx: Tx, { content, body, arrival: { sender } }: Received<'receipt'>): Payload<'receipt'> | void {
    // Fields are picked, since an unknown one may be nested too deeply to be written again.
    const { kind, from, state, at, sentBy = self.deviceId } = content;
    // Another device's ids may equal ours by chance.
    const named = sentBy === self.deviceId ? sendsNamed(tx, content.clientMessageIds) : [];
    const sends = named.filter(sentTo(tx, sender.accountId)).map((send) => {
      if ('groupId' in send.to) tx.deliveries.advance(send.serial, sender.account, state);
      const advanced = advance(parts, tx, send, state);
      if (advanced !== send) tx.sends.update(advanced);
      if (state === 'delivered') releaseCopy(tx, send, sender);
      return advanced;
    });
    const clientMessageIds = sends.map(({ clientMessageId }) => clientMessageId);
    const others = content.clientMessageIds.filter((id) => !clientMessageIds.includes(id));
    events.inCommit.sendsAdvanced.fire(tx, sends);
    events.inCommit.confirmed.fire(tx, { by: sender.accountId, sentBy, state, clientMessageIds: others });
    if (sends.length > 0) return { content: { kind, from, state, at, clientMessageIds }, body };
  }

  /** A Relay receipt changes nothing in the store: the Relay's word proves no delivery. */
  async function onRelayReceipt({ receiptId, recipient, messageIds, deliveredAt }: RelayReceipt): Promise<void> {
    const tables = store.read();
    const account = tables.contacts.get(recipient.accountId)?.name;
    const sends = messageIds.map((key) => tables.sends.get(serialOf(key))).filter(sentTo(tables, recipient.accountId));
    if (account === undefined || sends.length === 0) return;
    const attempt = (failures.get(receiptId) ?? 0) + 1;
    failures.set(receiptId, attempt);
    const from = { account, deviceId: recipient.deviceId };
    const clientMessageIds = sends.map(({ clientMessageId }) => clientMessageId);
    await tellApp({ kind: 'relay', from, clientMessageIds, at: deliveredAt }, attempt);
    failures.delete(receiptId);
  }

  inbox.handle({
    onRelayReceipt,
    receipt: {
      accept,
      goesFirst: true,
      maxAttempts: RECEIPT_ATTEMPTS,
      async perform({ content: { state, clientMessageIds, at }, arrival: { sender } }, attempt) {
        const from = { account: sender.account, deviceId: sender.deviceId };
        await tellApp({ kind: state, from, clientMessageIds, at }, attempt);
        return true;
      },
    },
    synced: {
      accept(tx, { content, arrival: { sender } }) {
        for (const serial of content.clientMessageIds.map(serialOfEdit))
          if (tx.sentEdits.has(serial)) releaseCopy(tx, { serial }, sender);
        if (sender.accountId !== self.accountId) return;
        for (const send of sendsNamed(tx, content.clientMessageIds)) releaseCopy(tx, send, sender);
      },
    },
  });
  return receipts$.asObservable();
}
