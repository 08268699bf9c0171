import { Observable } from 'rxjs';
import { invalidArgument } from '../../core/errors.js';
import type { Contact } from '../../store/contacts.js';
import { accountIdOf, accountName } from '../../wire/account-name.js';
import type { Client, IdentityChange } from '../api.js';
import type { Context } from '../context.js';
import { check, is } from '../input.js';
import type { Directory } from './directory.js';
import { describeIdentity } from './pins.js';
import { trustChangedKey } from './trust.js';

/** The client's commands and events about who its contacts are. */
export function identities(
  context: Context,
  directory: Directory,
): Pick<Client, 'identityChanges$' | 'safetyNumber' | 'trustIdentity'> {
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
      const contact = await context.transact(
        ({ contacts }) => contacts.get(accountIdOf(accountName(change.account))) ?? contacts.get(change.account),
      );
      if (!contact || describeIdentity(context, contact).safetyNumber !== change.safetyNumber) {
        throw invalidArgument("This is not the contact's latest identity change. Take it from identityChanges$");
      }
      if (contact.changedKey) await trustChangedKey(context, contact.accountId, contact.changedKey, call);
    },
  };
}
