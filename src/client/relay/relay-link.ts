import { BehaviorSubject, concatMap, defer, first, type Observable, tap } from 'rxjs';
import type { MailboxEngine, MailboxTransport } from '../../mailbox/contract.js';
import { createMailboxEngine } from '../../mailbox/engine.js';
import { onSettled } from '../../operators/on-settled.js';
import { publicKeyOf, sign } from '../../protocol/keys.js';
import type { Enrolment } from '../../store/settings.js';
import { hostedRelay, type PresenceLink } from '../../transport/hosted-relay.js';
import { type HttpRequest, type HttpResponse, neverConnected } from '../../transport/network.js';
import type { RelayCalls } from '../../transport/relay-server.js';
import { accountIdOf } from '../../wire/account-name.js';
import type { Activity } from '../activity.js';
import type { Core } from '../core.js';
import type { MailboxWork } from '../inbox/inbox.js';
import type { Pull } from '../inbox/parked.js';
import type { Config } from '../options.js';
import type { Platform } from '../platform.js';
import { checkedRelay } from './checked-relay.js';
import { customMailbox } from './custom-mailbox.js';

/** A hosted Relay or a custom one, as the rest of the client sees either. */
export interface RelayLink {
  readonly calls: RelayCalls;
  readonly pull?: Pull;
  readonly presence?: PresenceLink;
  /** Rises at the end of each request whose posts may have reached the Relay. */
  readonly postRequestCount: () => number;
  readonly openMailbox: (core: Core, work: MailboxWork) => MailboxEngine;
}

export function relayLink(
  { relay, relayUrl = '' }: Config,
  { runtime, network, engine }: Platform,
  activity: Activity,
  enrolment: () => Enrolment,
): RelayLink {
  let postRequestCount = 0;
  if (relay) {
    const openMailbox: RelayLink['openMailbox'] = (core, work) => customMailbox(relay, core, work);
    // A custom relay does not say whether a failed call reached it.
    return { calls: checkedRelay(relay, runtime), openMailbox, postRequestCount: () => ++postRequestCount };
  }

  function request(sent: HttpRequest): Observable<HttpResponse> {
    const hasPosts = /\/(delivery|sealed)\/(send|group)$/.test(sent.url);
    const count = (): void => void (hasPosts && postRequestCount++);
    return network
      .request(sent)
      .pipe(tap({ next: count, unsubscribe: count, error: (error) => neverConnected(error) || count() }));
  }
  const { calls, mailbox, presence } = hostedRelay(relayUrl, { ...network, request }, runtime, {
    deviceKey: () => publicKeyOf(engine, enrolment().devicePrivateKey),
    signAsDevice: (text) => sign(engine, enrolment().devicePrivateKey, text),
    signAsAccount: (text) => sign(engine, enrolment().identityPrivateKey, text),
    currentCall() {
      const { account, deviceId = 0 } = enrolment();
      return { accountId: accountIdOf(account), deviceId, signal: activity.signal };
    },
  });
  const { scheduler, random, wallNow } = runtime;
  const acksInFlight$ = new BehaviorSubject(0);
  const acknowledge: MailboxTransport['acknowledge'] = (ids) =>
    defer(() => {
      acksInFlight$.next(acksInFlight$.value + 1);
      return mailbox.acknowledge(ids).pipe(onSettled(() => acksInFlight$.next(acksInFlight$.value - 1)));
    });
  return {
    calls,
    presence,
    postRequestCount: () => postRequestCount,
    // The mailbox does not know of this pull, and so cannot keep it from starting during an acknowledgment.
    pull: (cursor) =>
      acksInFlight$.pipe(
        first((count) => count === 0),
        concatMap(() => mailbox.pull(cursor)),
      ),
    openMailbox: (_, work) => createMailboxEngine({ ...mailbox, acknowledge }, { ...work, scheduler, random, wallNow }),
  };
}
