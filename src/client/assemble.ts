import { type Observable, takeUntil, Subject } from 'rxjs';
import { SealstreamError } from '../core/errors.js';
import type { MailboxEngine } from '../mailbox/contract.js';
import type { Activity } from './activity.js';
import type { Client } from './api.js';
import { keyDirectory } from './contacts/directory.js';
import { identities } from './contacts/identities.js';
import type { Context } from './context.js';
import { deviceCommands } from './devices.js';
import { diagnostics } from './diagnostics.js';
import type { Faults } from './faults.js';
import { groupCommands } from './groups/commands.js';
import { GroupSync } from './groups/sync.js';
import { GroupTokens } from './groups/tokens.js';
import { createInbox } from './inbox/inbox.js';
import { checkIn, renewCertificate } from './keys/relay-facts.js';
import { Lifecycle } from './lifecycle.js';
import { watchMailbox } from './mailbox-status.js';
import { sendCommands } from './outbox/commands.js';
import { Dispatcher } from './outbox/dispatcher.js';
import { Outbox } from './outbox/outbox.js';
import type { Postal } from './outbox/postal.js';
import { shared } from './queues.js';
import { OutgoingReceipts } from './receipts/outgoing.js';
import type { RelayLink } from './relay/relay-link.js';
import { enableWakePulls } from './wake.js';

/** What `openClient` has opened, and the client now owns. */
export interface Resources {
  readonly activity: Activity;
  readonly faults: Faults;
  readonly link: RelayLink;
  readonly committed$: Observable<unknown>;
  readonly dropConnections: () => void;
  readonly closeStore: () => void;
}

export function postalOf(context: Context): Postal {
  const directory = keyDirectory(context);
  return {
    ...context,
    directory,
    dispatcher: new Dispatcher(context),
    groupSync: new GroupSync(context, directory),
    tokens: new GroupTokens(context),
    confirmClock: shared((call) => checkIn(context, call)),
    renewCertificate: shared((call) => renewCertificate(context, call)),
    lanesInHook: new Set(),
  };
}

/** Connects the parts of a client. Nothing runs until `start` is called. */
export function assemble(postal: Postal, resources: Resources): { client: Client; start: () => void } {
  const { config, facts, self } = postal;
  const { activity, faults, link, committed$, dropConnections, closeStore } = resources;
  const closed$ = new Subject<void>();
  const outbox = new Outbox(postal);
  const receipts = new OutgoingReceipts(postal);
  const inbox = createInbox(postal, postal.groupSync, receipts, () => mailbox.waiting());
  const mailbox: MailboxEngine = link.openMailbox(postal, inbox.work);
  const status = watchMailbox(postal, mailbox.events$.pipe(takeUntil(closed$)));
  const connection$ = status.connection$.asObservable();

  function release(): void {
    closeStore();
    closed$.next();
    for (const part of [inbox, facts, faults]) part.complete();
  }
  const lifecycle = new Lifecycle(postal, {
    activity,
    mailbox,
    connection$,
    inbox,
    outbox,
    receipts,
    dropConnections,
    release,
  });

  // Mail that the parking lot had no room for is still on the Relay.
  facts.identityTrusted$.subscribe(() => mailbox.requestPull());

  function readyToSend(): void {
    // A sealed post needs no token, so the Relay cannot refuse it for us.
    if (status.connection$.value.reason === 'revoked')
      throw new SealstreamError('DEVICE_REVOKED', 'This device was removed from its account');
    lifecycle.allowSending();
    mailbox.checkForSuspend();
  }

  /** The commands among `members`, each refused once the client is closed. */
  function whileOpen<T extends object>(members: T): T {
    const guard = (member: unknown): unknown =>
      typeof member !== 'function'
        ? member
        : async (...args: unknown[]) => (
            lifecycle.checkOpen(),
            await (member as (...given: unknown[]) => unknown)(...args)
          );
    return Object.fromEntries(Object.entries(members).map(([name, member]) => [name, guard(member)])) as T;
  }

  const client: Client = {
    account: self.account,
    deviceId: self.deviceId,
    consume: (handler) => inbox.consumer.consume(handler),
    messages$: inbox.consumer.messages$,
    ephemeral$: inbox.ephemeral$,
    receipts$: inbox.receipts$,
    connection$,
    diagnostics$: diagnostics(postal, {
      mailbox$: status.diagnostics$,
      committed$,
      isRunning$: lifecycle.isRunning$,
      closed$: lifecycle.closed$,
    }),
    faults$: faults.faults$,
    groups: whileOpen(groupCommands(postal, outbox, readyToSend)),
    devices: whileOpen(deviceCommands(postal)),
    ...sendCommands(postal, outbox, readyToSend),
    ...whileOpen(identities(postal, postal.directory)),
    ...whileOpen<Pick<Client, 'markRead' | 'markViewed' | 'discard'>>({
      markRead: (messages) => (readyToSend(), receipts.mark('read', messages)),
      markViewed: (messages) => (readyToSend(), receipts.mark('viewed', messages)),
      discard: inbox.discard,
    }),
    startRelaySubscription: () => lifecycle.subscribe(),
    startRetryRequestSubscription: () => lifecycle.subscribe(),
    stopRelaySubscription: () => lifecycle.unsubscribe(),
    stop: () => lifecycle.stop(),
    close: () => lifecycle.close(),
  };

  function start(): void {
    enableWakePulls(postal, lifecycle, mailbox, inbox);
    const { onMessageDecrypted } = config.hooks;
    if (onMessageDecrypted) client.consume(onMessageDecrypted).subscribe();
    if (config.autoStart) lifecycle.subscribe();
    else lifecycle.resume();
  }
  return { client, start };
}
