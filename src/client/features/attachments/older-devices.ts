import { SealstreamError } from '../../../core/errors.js';
import type { Contact } from '../../../store/contacts.js';
import type { Send } from '../../../store/sends.js';
import { quoted } from '../../../wire/hidden-characters.js';
import type { Tx } from '../../client-store.js';
import type { Uses } from '../../core.js';
import { supports } from '../../pins.js';

/** Tells the sender of attachments when a device that got the message is known to show only its body. */
export function reportOlderDevices({ self, events, report }: Uses<'self' | 'events' | 'report'>): void {
  function reportFor(tx: Tx, { clientMessageId }: Send, { name, accountId }: Contact): void {
    const message = `A device of ${quoted(name ?? accountId)} runs a version without attachments, and shows only the body`;
    tx.afterCommit(() => report(new SealstreamError('UPGRADE_REQUIRED', message, { clientMessageId })));
  }

  events.inCommit.sendEnded.listen((tx, { send, hasFailed }) => {
    if (!send.files || hasFailed) return;
    const recipients =
      'groupId' in send.to ? Object.keys(tx.groups.get(send.to.groupId)?.members ?? {}) : [send.to.accountId];
    for (const accountId of new Set([...recipients, self.accountId])) {
      const contact = tx.contacts.get(accountId);
      if (contact?.devices?.some(({ deviceId }) => supports(contact, deviceId, 'attachments') === false))
        reportFor(tx, send, contact);
    }
  });

  // Of a new contact we learn it from their first receipt.
  events.inCommit.announced.listen((tx, device) => {
    const contact = tx.contacts.get(device.accountId);
    if (!contact || supports(contact, device.deviceId, 'attachments')) return;
    for (const serial of tx.copies.serialsFor(device)) {
      const send = tx.sends.get(serial);
      if (send?.files && send.finished) reportFor(tx, send, contact);
    }
  });
}
