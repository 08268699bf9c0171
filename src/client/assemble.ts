import { distinctUntilChanged, filter, map, ReplaySubject, skip, takeUntil } from 'rxjs';
import { SealstreamError } from '../core/errors.js';
import type { Activity } from './activity.js';
import type { Messenger } from './api.js';
import type { Core } from './core.js';
import { accountDeleted, Deletion } from './deletion.js';
import { diagnostics } from './diagnostics.js';
import type { Faults } from './faults.js';
import type { LinkPayload } from './features/devices/link.js';
import { addFeatures } from './features/index.js';
import { Inbox } from './inbox/inbox.js';
import { Lifecycle } from './lifecycle.js';
import { watchMailbox } from './mailbox-status.js';
import { invoke, MEMBERS, withMembers } from './members.js';
import type { Platform } from './platform.js';
import type { RelayLink } from './relay/relay-link.js';
import { keepTidy } from './tidy-up.js';
import { purge } from './upkeep.js';
import { enableWakePulls } from './wake.js';

/** What `openClient` has opened, and the client now owns. */
export interface Resources extends Pick<Platform, 'network' | 'online$'> {
  readonly activity: Activity;
  readonly faults: Faults;
  readonly link: RelayLink;
  readonly tidyStore: () => void;
  readonly eraseStore: () => Promise<void>;
  readonly closeStore: () => void;
}

export interface Assembled {
  readonly client: Messenger;
  /** Takes the link that this device has just joined by, if any. */
  readonly start: (link: LinkPayload | undefined) => Promise<void>;
}

/** Connects the parts of a client. Nothing runs until `start` is called. */
export function assemble(
  core: Core,
  { activity, faults, link, network, online$, tidyStore, eraseStore, closeStore }: Resources,
): Assembled {
  const { self, config, events, report } = core;
  const released$ = new ReplaySubject<void>();
  const inbox = new Inbox(core, link.pull);
  const mailbox = link.openMailbox(core, inbox.mailboxWork());
  const status = watchMailbox(core, mailbox.events$.pipe(takeUntil(released$)));
  const connection$ = status.connection$.asObservable();
  const { postRequestCount, presence } = link;
  const features = addFeatures(core, { inbox, connection$, readyToSend, postRequestCount, presence });
  const lifecycle = new Lifecycle(core, {
    ...features,
    ...{ activity, mailbox, connection$, online$, inbox },
    dropConnections: () => network.release(),
    finish: () => deletion.finish(),
    release() {
      closeStore();
      released$.next();
      for (const part of [inbox.consumer, events, faults]) part.complete();
    },
  });
  const deletion: Deletion = new Deletion(core, features, lifecycle, mailbox, eraseStore);

  keepTidy(core, lifecycle.isRunning$, tidyStore).pipe(takeUntil(lifecycle.closed$)).subscribe();
  mailbox.queueFilled$.subscribe(() => inbox.takeInEarly(mailbox.waiting()));
  // Failed work that the Relay no longer has, as after a restore or its expiry, is tried again from the store.
  status.diagnostics$
    .pipe(
      map(({ failedWork }) => failedWork > 0),
      distinctUntilChanged(),
      skip(1),
      filter((hasFailedWork) => !hasFailedWork),
    )
    .subscribe(() => inbox.queue.sweepForgotten());
  // Mail that there was no room to park is still on the Relay.
  events.identityDecided$.subscribe(() => mailbox.requestPull());
  online$.pipe(takeUntil(released$)).subscribe(() => mailbox.reconnectNow());

  function readyToSend(): void {
    lifecycle.checkOpen();
    if (deletion.stage) throw new SealstreamError('ACCOUNT_DELETED', 'This account is being deleted');
    // A sealed post needs no token, so the Relay cannot refuse it for us.
    if (status.connection$.value.reason === 'revoked')
      throw new SealstreamError('DEVICE_REVOKED', 'This device was removed from its account');
    lifecycle.allowSending();
    mailbox.checkForSuspend();
  }

  const { consume, send, enqueue } = features.members;
  const { isRunning$, closed$ } = lifecycle;
  const own = {
    ...{ account: self.account, deviceId: self.deviceId, consume, send, enqueue, connection$ },
    diagnostics$: diagnostics(core, { mailbox$: status.diagnostics$, isRunning$, closed$ }),
    faults$: faults.faults$,
    startRelaySubscription: () => lifecycle.subscribe(),
    startRetryRequestSubscription: () => lifecycle.subscribe(),
    stopRelaySubscription: () => lifecycle.unsubscribe(),
    deleteAccount: async () => (lifecycle.checkOpen(), deletion.start()),
    stop: () => lifecycle.stop(),
    close: () => lifecycle.close(),
  };
  // Every other command rejects, and does not throw, and is refused once the client is closed.
  const client: Messenger = withMembers(own, (name, args) => {
    const forward = (): unknown => invoke(features.members, name, args);
    if (MEMBERS[name].kind !== 'command') return forward();
    return new Promise((resolve) => (lifecycle.checkOpen(), resolve(forward())));
  });

  async function start(joinedBy: LinkPayload | undefined): Promise<void> {
    if (deletion.stage) {
      await deletion.start().finally(() => lifecycle.close());
      throw accountDeleted();
    }
    if (self.linkId !== undefined) await features.introduce(joinedBy);
    await features.begin().catch(report);
    await inbox.recover().catch(report);
    await purge(core).catch(report);
    // From here on nothing is awaited. Every hook and event waits for the store or the network, and so for a later task.
    enableWakePulls(core, client, lifecycle, mailbox, inbox);
    if (config.history || config.hooks.onMessageDecrypted) client.consume(config.hooks.onMessageDecrypted).subscribe();
    if (config.autoStart) lifecycle.subscribe();
    else lifecycle.resume();
  }
  return { client, start };
}
