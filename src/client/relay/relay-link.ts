import type { Runtime } from '../../core/runtime.js';
import { publicHalf, sign } from '../../crypto/identity.js';
import type { Offload } from '../../crypto/offload/tasks.js';
import type { MailboxEngine } from '../../mailbox/contract.js';
import { createMailboxEngine } from '../../mailbox/engine.js';
import type { Enrolment } from '../../store/settings.js';
import { hostedRelay } from '../../transport/hosted-relay.js';
import type { Network } from '../../transport/network.js';
import type { RelayCalls } from '../../transport/relay-server.js';
import { accountIdOf } from '../../wire/account-name.js';
import type { Activity } from '../activity.js';
import type { Context } from '../context.js';
import type { Inbox } from '../inbox/inbox.js';
import type { Config } from '../options.js';
import { checkedRelay } from './checked-relay.js';
import { customMailbox } from './custom-mailbox.js';

/** Where a client gets its time, its chance, its I/O and any other threads. */
export interface Host {
  readonly runtime: Runtime;
  readonly network: Network;
  readonly offload?: Offload;
  /** How many one-time prekeys to keep on the Relay, up to the default of 100. Tests save time with fewer. */
  readonly oneTimeKeys?: number;
}

/** A hosted Relay or a custom one, as the rest of the client sees either. */
export interface RelayLink {
  readonly calls: RelayCalls;
  readonly pull?: Context['pull'];
  readonly openMailbox: (context: Context, work: Inbox['work']) => MailboxEngine;
}

export function relayLink(
  { relay, relayUrl = '' }: Config,
  { runtime, network }: Host,
  activity: Activity,
  enrolment: () => Enrolment,
): RelayLink {
  if (relay)
    return { calls: checkedRelay(relay, runtime), openMailbox: (context, work) => customMailbox(relay, context, work) };
  const { calls, mailbox } = hostedRelay(relayUrl, network, runtime, {
    deviceKey: () => publicHalf(enrolment().devicePrivateKey),
    signAsDevice: (text) => sign(enrolment().devicePrivateKey, text),
    signAsAccount: (text) => sign(enrolment().identityPrivateKey, text),
    currentCall() {
      const { account, deviceId = 0 } = enrolment();
      return { accountId: accountIdOf(account), deviceId, signal: activity.signal };
    },
  });
  const { scheduler, random, wallNow } = runtime;
  return {
    calls,
    pull: (cursor) => mailbox.pull(cursor),
    openMailbox: (_, work) => createMailboxEngine(mailbox, { ...work, scheduler, random, wallNow }),
  };
}
