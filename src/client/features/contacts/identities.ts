import { Observable } from 'rxjs';
import { invalidArgument } from '../../../core/errors.js';
import type { Contact } from '../../../store/contacts.js';
import type { Tables } from '../../../store/tables.js';
import { accountIdOf, accountName } from '../../../wire/account-name.js';
import type { Client, IdentityChange } from '../../api.js';
import { check, is } from '../../input.js';
import { describeIdentity } from '../../pins.js';
import type { Needs } from '../parts.js';

/** The client's commands and events about who its contacts are. */
export function identities(
  parts: Needs<'self' | 'engine' | 'store' | 'events' | 'call' | 'lookups' | 'inbox'>,
): Pick<Client, 'identityChanges$' | 'safetyNumber' | 'trustIdentity' | 'rejectIdentity'> {
  const { store, events, lookups, inbox } = parts;

  /** The contact and the key that a change stands for: one that waits, the pin, or one that was rejected. */
  function subjectOf({ contacts }: Tables, change: IdentityChange): { contact: Contact; key: string } | undefined {
    const contact = contacts.get(accountIdOf(accountName(change.account))) ?? contacts.get(change.account);
    if (!contact?.changedKey && !contact?.identityKey) return undefined;
    const key = [contact.changedKey ?? contact.identityKey, ...(contact.rejectedKeys ?? [])].find(
      (changedKey) => describeIdentity(parts, { ...contact, changedKey }).safetyNumber === change.safetyNumber,
    );
    return key === undefined ? undefined : { contact, key };
  }

  return {
    identityChanges$: new Observable<IdentityChange>((subscriber) => {
      const replayed = new Set<string>();
      // A change whose commit is being told right now is both in the replay and about to be told.
      const live = events.identityChanged$.subscribe({
        next: (change) => replayed.delete(change.safetyNumber) || subscriber.next(change),
        complete: () => subscriber.complete(),
      });
      live.add(store.committed$.subscribe(() => replayed.clear()));
      for (const contact of subscriber.closed ? [] : store.read().contacts.changed()) {
        const change = describeIdentity(parts, contact);
        replayed.add(change.safetyNumber);
        subscriber.next(change);
      }
      return live;
    }),

    async safetyNumber(account) {
      const name = accountName(account);
      const accountId = accountIdOf(name);
      // The Relay's current key shows a reinstall at once. If it cannot be had, the pin will do.
      await lookups.claimKeys({ accountId, name, channel: 'durable', deviceIds: [] }, parts.call()).catch((error) => {
        if (!store.read().contacts.get(accountId)?.identityKey) throw error;
      });
      return describeIdentity(parts, store.read().contacts.get(accountId) as Contact).safetyNumber;
    },

    async trustIdentity(change) {
      check('change.account', change?.account, is.string);
      const call = parts.call();
      const subject = await store.write((tx) => {
        const found = subjectOf(tx, change);
        if (found?.contact.rejectedKeys?.includes(found.key)) {
          const rejectedKeys = found.contact.rejectedKeys.filter((key) => key !== found.key);
          tx.contacts.set({ ...found.contact, rejectedKeys, changedKey: found.key });
        }
        return found;
      });
      if (!subject)
        throw invalidArgument("This is not the contact's latest identity change. Take it from identityChanges$");
      await inbox.parked.trust(subject.contact.accountId, subject.key, call);
    },

    async rejectIdentity(change) {
      check('change.account', change?.account, is.string);
      const { contact, key = '' } = subjectOf(store.read(), change) ?? {};
      if (contact?.changedKey === key) await inbox.parked.reject(contact.accountId, key);
      if (!contact || !store.read().contacts.get(contact.accountId)?.rejectedKeys?.includes(key))
        throw invalidArgument('This identity change does not wait for an answer. Take one from identityChanges$');
    },
  };
}
