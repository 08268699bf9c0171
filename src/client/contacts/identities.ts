import { Observable } from 'rxjs';
import { invalidArgument } from '../../core/errors.js';
import type { Contact } from '../../store/contacts.js';
import { accountIdOf, accountName } from '../../wire/account-name.js';
import type { Client, IdentityChange } from '../api.js';
import type { Context, Tx } from '../context.js';
import { check, is } from '../input.js';
import type { Directory } from './directory.js';
import { describeIdentity } from './pins.js';
import { rejectChangedKey, trustChangedKey } from './trust.js';

/** The contact and the key that a change stands for: one that waits, the pin, or one that was rejected. */
function subjectOf(
  context: Context,
  { contacts }: Tx,
  change: IdentityChange,
): { contact: Contact; key: string } | undefined {
  const contact = contacts.get(accountIdOf(accountName(change.account))) ?? contacts.get(change.account);
  if (!contact) return undefined;
  const key = [contact.changedKey ?? contact.identityKey, ...(contact.rejectedKeys ?? [])].find(
    (changedKey) => describeIdentity(context, { ...contact, changedKey }).safetyNumber === change.safetyNumber,
  );
  return key === undefined ? undefined : { contact, key };
}

/** The client's commands and events about who its contacts are. */
export function identities(
  context: Context,
  directory: Directory,
): Pick<Client, 'identityChanges$' | 'safetyNumber' | 'trustIdentity' | 'rejectIdentity'> {
  return {
    identityChanges$: new Observable<IdentityChange>((subscriber) => {
      const replayed = new Set<string>();
      // A change that is being committed right now is both in the replay and about to be announced.
      const live = context.facts.identityChanged$.subscribe({
        next: (change) => replayed.delete(change.safetyNumber) || subscriber.next(change),
        complete: () => subscriber.complete(),
      });
      live.add(context.facts.identityTrusted$.subscribe(() => replayed.clear()));
      for (const contact of subscriber.closed ? [] : context.peek().contacts.changed()) {
        const change = describeIdentity(context, contact);
        replayed.add(change.safetyNumber);
        subscriber.next(change);
      }
      return live;
    }),

    async safetyNumber(account) {
      const name = accountName(account);
      const accountId = accountIdOf(name);
      if (!context.peek().contacts.get(accountId))
        await directory({ accountId, name, channel: 'durable', deviceIds: [] }, context.call());
      return context.transact((tx) => describeIdentity(context, tx.contacts.get(accountId) as Contact).safetyNumber);
    },

    async trustIdentity(change) {
      check('change.account', change?.account, is.string);
      const call = context.call();
      const subject = await context.transact((tx) => {
        const found = subjectOf(context, tx, change);
        if (found?.contact.rejectedKeys?.includes(found.key)) {
          const rejectedKeys = found.contact.rejectedKeys.filter((key) => key !== found.key);
          tx.contacts.set({ ...found.contact, rejectedKeys, changedKey: found.key });
        }
        return found;
      });
      if (!subject)
        throw invalidArgument("This is not the contact's latest identity change. Take it from identityChanges$");
      await trustChangedKey(context, subject.contact.accountId, subject.key, call);
    },

    async rejectIdentity(change) {
      check('change.account', change?.account, is.string);
      const isRejected = await context.transact(async (tx) => {
        const subject = subjectOf(context, tx, change);
        if (!subject) return false;
        const { contact, key } = subject;
        if (key === contact.changedKey) await rejectChangedKey(context, tx, contact, key);
        return tx.contacts.get(contact.accountId)?.rejectedKeys?.includes(key);
      });
      if (!isRejected)
        throw invalidArgument('This identity change does not wait for an answer. Take one from identityChanges$');
    },
  };
}
