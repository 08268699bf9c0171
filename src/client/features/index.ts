import type { Observable } from 'rxjs';
import type { ConnectionState } from '../../mailbox/contract.js';
import type { PresenceLink } from '../../transport/hosted-relay.js';
import type { RelayCall } from '../../transport/relay-server.js';
import type { KeyStatus } from '../../wire/keys.js';
import type { Messenger } from '../api.js';
import { shared } from '../concurrency.js';
import type { Core } from '../core.js';
import type { Lookups } from '../outbox/deps.js';
import { Outbox } from '../outbox/outbox.js';
import { attachments } from './attachments/attachments.js';
import { blocking } from './blocks/blocks.js';
import { keyDirectory } from './contacts/directory.js';
import { identities } from './contacts/identities.js';
import { conversations } from './conversations/conversations.js';
import { deviceCommands, introduceDevice } from './devices/devices.js';
import { greetings } from './devices/greetings.js';
import type { LinkPayload } from './devices/link.js';
import { groups } from './groups/groups.js';
import { GroupTokens } from './groups/tokens.js';
import { checkIn, renewCertificate } from './keys/check-in.js';
import { sending } from './messages/commands.js';
import { reportOlderDevices } from './messages/older-devices.js';
import { eraseOutdatedLater } from './messages/outdated.js';
import { receiving } from './messages/receiving.js';
import { sendStatuses } from './messages/status.js';
import { withdrawing } from './messages/withdraw.js';
import type { Needs } from './parts.js';
import { sharePresence } from './presence/sharing.js';
import { watchPresence } from './presence/watching.js';
import { incomingReceipts } from './receipts/incoming.js';
import { OutgoingReceipts } from './receipts/outgoing.js';
import { applyOptions } from './relay-options.js';
import { answerRetries } from './retries/answer.js';
import { requestRetries } from './retries/request.js';
import { incomingUpdates } from './updates/incoming.js';
import { outgoingUpdates } from './updates/outgoing.js';
import { Reads } from './updates/reads.js';

type LifecycleMembers =
  | 'account'
  | 'deviceId'
  | 'connection$'
  | 'diagnostics$'
  | 'faults$'
  | 'startRelaySubscription'
  | 'startRetryRequestSubscription'
  | 'stopRelaySubscription'
  | 'deleteAccount'
  | 'stop'
  | 'close';

export interface Features {
  readonly members: Omit<Messenger, LifecycleMembers>;
  readonly outbox: Outbox;
  readonly receipts: OutgoingReceipts;
  /** Resolves when every send so far is on disk, or refused. */
  readonly admitted: () => Promise<unknown>;
  /** Part of the upkeep, after the Relay has been asked what it holds. */
  readonly maintain: (call: RelayCall, status: KeyStatus) => Promise<unknown>;
  /** Queues what is due at a start. */
  readonly begin: () => Promise<unknown>;
  readonly leaveGroups: (call: RelayCall) => Promise<unknown>;
  /** For a device that has just been linked. */
  readonly introduce: (link: LinkPayload | undefined) => Promise<void>;
}

interface Surroundings extends Needs<'inbox' | 'readyToSend'> {
  readonly postRequestCount: () => number;
  readonly connection$: Observable<ConnectionState>;
  readonly presence?: PresenceLink;
}

/** The one list of features. Each plugs its content kinds into the inbox and its jobs into the outbox, and gives members. */
export function addFeatures(
  core: Core,
  { inbox, connection$, readyToSend, postRequestCount, presence }: Surroundings,
): Features {
  const tokens = new GroupTokens(core);
  const lookups: Lookups = {
    claimKeys: keyDirectory(core),
    trustKey: inbox.parked.trust,
    confirmClock: shared((call) => checkIn(core, call)),
    renewCertificate: shared((call) => renewCertificate(core, call)),
    groupToken: tokens.forMember,
  };
  const outbox = new Outbox({ ...core, lookups }, postRequestCount);
  const parts = { ...core, inbox, outbox, lookups, readyToSend };
  greetings(parts);

  requestRetries(parts);
  answerRetries(parts);
  const receipts = new OutgoingReceipts(parts, connection$);
  const { groupSync, commands, ...groupTasks } = groups(parts, tokens);
  const updateSharing = sharePresence(parts, presence);
  const maintainOptions = applyOptions(parts);
  const { staging, transfers, commands: attachmentCommands } = attachments(parts);
  const reads = new Reads(parts, receipts);
  reportOlderDevices(parts);
  eraseOutdatedLater(parts);
  const { members, admitted } = sending(parts, staging);
  return {
    outbox,
    receipts,
    admitted: () => staging.idle().then(admitted),
    async maintain(call, status) {
      await Promise.all([maintainOptions(call, status), updateSharing()]);
      await groupTasks.maintain(call);
    },
    begin: () => Promise.all([updateSharing(), groupTasks.begin()]),
    leaveGroups: groupTasks.leaveAll,
    introduce: (link) => introduceDevice(parts, groupSync, link),
    members: {
      ...members,
      ...sendStatuses(parts),
      ...withdrawing(parts, admitted, staging),
      ...receiving(parts, groupSync, receipts),
      ...identities(parts),
      ...outgoingUpdates(parts, groupSync),
      ...blocking(parts),
      presence: watchPresence(parts, presence, connection$),
      updates$: incomingUpdates(parts, groupSync, receipts),
      receipts$: incomingReceipts(parts),
      markRead: (messages) => reads.mark('read', messages),
      markViewed: (messages) => reads.mark('viewed', messages),
      attachments: attachmentCommands,
      conversations: conversations(parts, reads, transfers),
      groups: commands,
      devices: deviceCommands(parts),
    },
  };
}
