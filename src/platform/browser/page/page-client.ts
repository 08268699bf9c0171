import { combineLatest, count, filter, map, type Observable, type Subject, takeUntil } from 'rxjs';
import type { Sessions } from '../../../bridge/page-requests.js';
import type { Session } from '../../../bridge/page-session.js';
import { remoteClient } from '../../../bridge/remote-client.js';
import type { FullClient } from '../../../client/members.js';
import type { SealstreamError } from '../../../core/errors.js';
import { storeLocked } from '../shared-store.js';
import type { AppCode } from './app-code.js';

export interface PageParts {
  readonly sessions$: Sessions;
  readonly appCode: AppCode;
  readonly pageFaults$: Subject<SealstreamError>;
  readonly isPersistent$: Observable<boolean>;
  readonly autoStart: boolean;
  readonly close: () => Promise<void>;
}

/** The bridge's client, with what a tab adds to it. */
export function pageClient(first: Session, parts: PageParts): FullClient {
  const { sessions$, appCode, pageFaults$, isPersistent$, close } = parts;
  let isClosing = false;
  const remote = remoteClient(first, sessions$, () => void close(), {
    pageFaults$,
    log: appCode.log,
    repeats: true,
    mayTakeAhead: () => !isClosing,
    noHost: storeLocked,
    callingHook: () => appCode.calling,
  });

  // An owner opens the client with no subscription, so each tab tells each owner what it last asked for.
  let isReceiving = parts.autoStart;
  const setting =
    <T>(receives: boolean, command: () => T) =>
    (): T => ((isReceiving = receives), command());
  const bridged = { ...remote };
  sessions$.pipe(filter((session) => !!session && isReceiving)).subscribe(() => bridged.startRelaySubscription());

  function closeFrom(isCalledByHook: boolean): Promise<void> {
    isClosing = true;
    const closed = close();
    // Closing waits for the hook that is running, so that hook cannot wait for it.
    return isCalledByHook ? Promise.resolve() : closed;
  }

  return Object.assign(remote, {
    consume: (handler) => bridged.consume(typeof handler === 'function' ? appCode.asConsumer(handler) : handler),
    diagnostics$: combineLatest([bridged.diagnostics$, isPersistent$]).pipe(
      map(([diagnostics, persistentStorage]) => ({ ...diagnostics, persistentStorage })),
      takeUntil(sessions$.pipe(count())),
    ),
    startRelaySubscription: setting(true, () => bridged.startRelaySubscription()),
    startRetryRequestSubscription: setting(true, () => bridged.startRelaySubscription()),
    stopRelaySubscription: setting(false, () => bridged.stopRelaySubscription()),
    stop: setting(false, () => bridged.stop()),
    deleteAccount() {
      const isCalledByHook = appCode.calling !== undefined;
      return bridged.deleteAccount().then(() => closeFrom(isCalledByHook));
    },
    close: () => closeFrom(appCode.calling !== undefined),
  } satisfies Partial<FullClient>);
}
