import { filter, Observable, startWith, Subscription } from 'rxjs';
import { hasCode, SealstreamError } from '../../../core/errors.js';
import type { Contact } from '../../../store/contacts.js';
import type { Send } from '../../../store/sends.js';
import type { Tables } from '../../../store/tables.js';
import { quoted } from '../../../wire/hidden-characters.js';
import type { Delivery, Messenger, SendStatus } from '../../api.js';
import type { Tx } from '../../client-store.js';
import type { Self } from '../../core.js';
import { check, is } from '../../input.js';
import { finishSend, statusOf } from '../../outbox/sends.js';
import type { Needs } from '../parts.js';

/** Follows one send, from its stored status on. */
function follow({ store, events }: Needs<'store' | 'events'>, clientMessageId: string): Observable<SendStatus> {
  return new Observable((subscriber) => {
    check('clientMessageId', clientMessageId, is.string);
    const status = new Subscription();
    const changes$ = events.statusChanged$.pipe(filter((changed) => changed.clientMessageId === clientMessageId));
    // Read in the order of the writes, so that no change is missed or repeated.
    store
      .write(({ sends, afterCommit }) => {
        const send = sends.find(clientMessageId);
        const status$ = send ? changes$.pipe(startWith(statusOf(send))) : changes$;
        afterCommit(() => status.add(status$.subscribe(subscriber)));
      })
      .catch((error: unknown) => (hasCode(error, 'CLIENT_CLOSED') ? subscriber.complete() : subscriber.error(error)));
    return status;
  });
}

function deliveriesOf(self: Self, { deliveries, groups }: Tables, send: Send): Delivery[] {
  const { state, code } = statusOf(send);
  const whole = { state, ...(code && { code }) };
  if ('account' in send.to) return [{ account: send.to.account, ...whole }];

  const accepted = deliveries.of(send.serial);
  const all = new Map<string, Omit<Delivery, 'account'>>();
  // Who will get it is not settled yet, or was not recorded: by format 1, or for a send that failed as a whole.
  if (!send.finished || (accepted.length === 0 && (state === 'failed' || send.tally.devices > 0))) {
    const assumed = state === 'failed' ? whole : { state: send.finished ? ('sent' as const) : ('pending' as const) };
    for (const { account } of Object.values(groups.get(send.to.groupId)?.members ?? {})) all.set(account, assumed);
  }
  for (const skipped of send.tally.skipped ?? []) all.set(skipped.account, { state: 'failed', code: skipped.code });
  for (const { account, state } of accepted)
    all.set(account, state === 'failed' ? { state, code: 'RECIPIENT_REPLACED' } : { state });
  all.delete(self.account);
  return [...all]
    .map(([account, delivery]) => ({ account, ...delivery }))
    .sort((a, b) => (a.account < b.account ? -1 : 1));
}

/** Registering a name anew deletes its waiting mail, so what the old identity never confirmed may be lost. */
function failUnconfirmed(parts: Needs<'events'>, tx: Tx, { accountId, name = accountId, identityKey }: Contact): void {
  const message = `${quoted(name)} has a new identity, and the old one never confirmed the message`;
  for (const serial of tx.copies.deleteUnderOtherKeys(accountId, identityKey)) {
    const send = tx.sends.get(serial);
    // One that the Relay has not accepted yet is encrypted anew when its post is refused.
    const isAtRisk = send && send.tally.devices > 0 && (send.state === 'pending' || send.state === 'sent');
    if (send && 'groupId' in send.to) {
      if (tx.deliveries.of(serial).some(({ account }) => account === name)) {
        tx.deliveries.advance(serial, name, 'failed');
        parts.events.inCommit.sendsAdvanced.fire(tx, [send]);
      }
    } else if (isAtRisk) {
      const outcome = new SealstreamError('RECIPIENT_REPLACED', message, { clientMessageId: send.clientMessageId });
      tx.jobs.deleteAllOf(serial);
      finishSend(parts, tx, { ...send, code: outcome.code }, 'failed');
      tx.afterCommit(() => parts.events.sendEnded$.next({ serial, outcome }));
    }
    tx.sends.releasePayload(serial);
  }
}

/** Tells how sends stand, and why one has failed. */
export function sendStatuses(
  parts: Needs<'self' | 'store' | 'events'>,
): Pick<Messenger, 'outbox$' | 'sendStatus' | 'deliveryOf'> {
  const { self, store, events } = parts;
  events.inCommit.pinMoved.listen((tx, contact) => failUnconfirmed(parts, tx, contact));
  return {
    outbox$: events.statusChanged$.asObservable(),
    sendStatus: (clientMessageId) => follow(parts, clientMessageId),
    deliveryOf(clientMessageId) {
      check('clientMessageId', clientMessageId, is.string);
      return store.write((tx) => {
        const send = tx.sends.find(clientMessageId);
        return send ? deliveriesOf(self, tx, send) : [];
      });
    },
  };
}
