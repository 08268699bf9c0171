import { SealstreamError } from '../../../core/errors.js';
import type { Capability } from '../../../protocol/content.js';
import type { Contact } from '../../../store/contacts.js';
import type { Send } from '../../../store/sends.js';
import { quoted } from '../../../wire/hidden-characters.js';
import type { Tx } from '../../client-store.js';
import type { Uses } from '../../core.js';
import { supports } from '../../pins.js';

interface Need {
  readonly capability: Capability;
  readonly isOf: (send: Send) => boolean;
  readonly consequence: string;
}

const NEEDS: readonly Need[] = [
  { capability: 'attachments', isOf: ({ files }) => !!files, consequence: 'attachments, and shows only the body' },
  {
    capability: 'updates',
    isOf: ({ expiresInMs }) => !!expiresInMs,
    consequence: 'disappearing messages, and keeps the message',
  },
];

/** Tells the sender when a device that got a message is known to miss its attachments or its timer. */
export function reportOlderDevices({ self, events, report }: Uses<'self' | 'events' | 'report'>): void {
  function reportFor(tx: Tx, { clientMessageId }: Send, { name, accountId }: Contact, { consequence }: Need): void {
    const message = `A device of ${quoted(name ?? accountId)} runs a version without ${consequence}`;
    tx.afterCommit(() => report(new SealstreamError('UPGRADE_REQUIRED', message, { clientMessageId })));
  }

  events.inCommit.sendEnded.listen((tx, { send, hasFailed }) => {
    for (const need of hasFailed ? [] : NEEDS.filter(({ isOf }) => isOf(send))) {
      const recipients =
        'groupId' in send.to ? Object.keys(tx.groups.get(send.to.groupId)?.members ?? {}) : [send.to.accountId];
      for (const accountId of new Set([...recipients, self.accountId])) {
        const contact = tx.contacts.get(accountId);
        if (contact?.devices?.some(({ deviceId }) => supports(contact, deviceId, need.capability) === false))
          reportFor(tx, send, contact, need);
      }
    }
  });

  // Of a new contact we learn it from their first receipt.
  events.inCommit.announced.listen((tx, device) => {
    const contact = tx.contacts.get(device.accountId);
    const unmet = NEEDS.filter(({ capability }) => !supports(contact, device.deviceId, capability));
    if (!contact || unmet.length === 0) return;
    for (const serial of tx.copies.serialsFor(device)) {
      const send = tx.sends.get(serial);
      for (const need of unmet) if (send?.finished && need.isOf(send)) reportFor(tx, send, contact, need);
    }
  });
}
