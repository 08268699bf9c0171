import { type Bytes, toBase64 } from '../../../core/bytes.js';
import { readPayloadOfKind, writePayload } from '../../../protocol/content.js';
import { sealedPostKey } from '../../../protocol/ids.js';
import type { GroupState } from '../../../store/groups.js';
import type { Job } from '../../../store/jobs.js';
import type { Send } from '../../../store/sends.js';
import type { Tables } from '../../../store/tables.js';
import type { RelayCall } from '../../../transport/relay-server.js';
import type { Tx } from '../../client-store.js';
import type { KeyOperation } from '../../key-operations.js';
import type { OutboxDeps } from '../../outbox/deps.js';
import { plaintextOf } from '../../outbox/encrypt.js';
import { type Plan, queueJob } from '../../outbox/jobs.js';
import { missingPayload } from '../../outbox/pairwise.js';
import { needs, type Prerequisite, type Refusals } from '../../outbox/pipeline.js';
import { canSeal, currentSeal, devicesOf, isBlocked, type Route, type Seal } from '../../outbox/routes.js';
import { continueSend, skipping } from '../../outbox/sends.js';
import { endJob, giveUp } from '../../outbox/settle.js';
import { currentDistribution } from './distribution.js';
import { disputeError, membershipError, pinMembers, refOf } from './membership.js';
import type { GroupSync } from './sync.js';
import type { GroupTokens } from './tokens.js';

export interface SharedPostDeps extends OutboxDeps {
  readonly groupSync: GroupSync;
  readonly tokens: GroupTokens;
}

/** Gives one member a post of their own, behind the group's shared one. */
export function queueOwnPost(
  deps: OutboxDeps,
  tx: Tx,
  { queue, serial, groupId, since, deadline }: Job,
  accountId: string,
): void {
  const name = tx.contacts.get(accountId)?.name;
  queueJob(deps, tx, { kind: 'member', queue, serial, groupId, since, deadline, accountId, name });
}

/** The send's payload, naming the revision under which it leaves. `save` is called if that differs from the stored one. */
function payloadAt(
  { sends }: Tables,
  serial: number,
  group: GroupState,
  save: (payload: Bytes) => void,
): Bytes | undefined {
  const stored = sends.payload(serial);
  const payload = readPayloadOfKind('message', stored);
  if (!payload) return undefined;
  if (payload.content.group?.revision === group.revision) return stored;
  const current = writePayload({ ...payload.content, group: refOf(group) }, payload.body);
  save(current);
  return current;
}

async function refreshUndisputed({ self, groupSync }: SharedPostDeps, groupId: string, call: RelayCall): Promise<void> {
  const group = await groupSync.refresh(groupId, call);
  const error = group && self.accountId in group.members && disputeError(group);
  if (error) throw error;
}

/** With no shared post, the Relay does not check our revision, so we ask for the latest first. */
async function postToEach(deps: SharedPostDeps, job: Job, groupId: string, call: RelayCall): Promise<void> {
  await refreshUndisputed(deps, groupId, call);
  await deps.store.write((tx) => {
    const group = tx.groups.get(groupId);
    if (!group || membershipError(group, deps.self.accountId)) return;
    if (!payloadAt(tx, job.serial, group, (payload) => tx.sends.setPayload(job.serial, payload))) return;
    pinMembers(tx, group);
    for (const accountId of Object.keys(group.members)) queueOwnPost(deps, tx, job, accountId);
    endJob(deps, tx, job);
  });
}

/** The members that this send can reach, or what must be fetched first. Those who cannot be reached are left out. */
function routesTo(
  deps: OutboxDeps,
  op: KeyOperation,
  send: Send,
  group: GroupState,
  refusals: Refusals,
): Route[] | Plan {
  const skipped = new Set(send.tally.skipped?.map(({ account }) => account));
  const prerequisites = new Map<string, Prerequisite>();
  const routes: Route[] = [];
  for (const [accountId, { account: name }] of Object.entries(group.members)) {
    if (skipped.has(name)) continue;
    const found = refusals.get(accountId) ?? devicesOf(deps, op, { accountId, name, channel: 'durable' });
    if (!isBlocked(found)) routes.push(found);
    else if (typeof found === 'function') prerequisites.set(accountId, found);
    else op.write((tx) => continueSend(deps, tx, send.serial, (latest) => skipping(latest, name, found.code)));
  }
  return prerequisites.size > 0 ? { prerequisites } : routes;
}

interface Sharing {
  readonly group: GroupState;
  readonly routes: readonly Route[];
  readonly seal: Seal;
  readonly payload: Bytes;
}

/** Encrypts the one post for all, once each of their devices has been sent our sender key. */
async function encryptShared(deps: OutboxDeps, op: KeyOperation, job: Job, sharing: Sharing): Promise<Plan> {
  const { self, store, envelopes } = deps;
  const { group, routes, seal, payload } = sharing;
  const { groupId } = group;
  const { serial, queue, since } = job;
  const { distributionId, isHeldBy } = currentDistribution(op, groupId);
  const senderKey = await op.senderKeys.share(groupId, distributionId);

  const lacking = routes.filter(({ contact, devices }) => !devices.every((to) => isHeldBy(contact.accountId, to)));
  if (lacking.length > 0) {
    const payload = toBase64(writePayload({ kind: 'sender-key', from: self.account, groupId, senderKey }));
    const preMessage = { kind: 'sender-key', serial, queue, since, groupId, distributionId, payload };
    op.write((tx) => {
      for (const { accountId, name } of lacking.map(({ contact }) => contact))
        queueJob(deps, tx, { ...preMessage, accountId, name, envelopeSerial: store.nextSerial() }, true);
    });
    return {};
  }

  const recipients = routes.flatMap(({ contact: { accountId, identityKey }, devices }) =>
    devices.map((device) => ({ ...device, accountId, identityKey })),
  );
  const header = { serial, application: true };
  const ciphertext = await op.senderKeys.encrypt(
    groupId,
    distributionId,
    plaintextOf(deps, { ...header, payload }, false),
  );
  // This device is always a recipient: the Relay knows the group, so a missing device would tell it who the sender is.
  const { accountId, deviceId, registrationId, identityKey } = self;
  const all = [...recipients, { accountId, deviceId, registrationId, identityKey }];
  const deviceCounts = Object.fromEntries(routes.map(({ contact, devices }) => [contact.accountId, devices.length]));
  const outgoing = {
    key: sealedPostKey(),
    envelope: await envelopes.sealForMany(seal.certificate, all, { ...header, ciphertext }),
    revision: group.head,
    deviceCounts: { ...deviceCounts, [accountId]: 0 },
    sealedUntil: seal.until,
  };
  op.write(({ jobs, copies }) => {
    if (jobs.setOutgoing(job.seq, outgoing)) for (const recipient of recipients) copies.set({ ...recipient, serial });
  });
  return { ready: [{ ...job, outgoing }] };
}

/** What a group message needs next: sessions with every member, pre-messages for those who lack our key, the post. */
export async function planShared(deps: SharedPostDeps, op: KeyOperation, job: Job, refusals: Refusals): Promise<Plan> {
  const { self, relay, tokens } = deps;
  const { tables, write } = op;
  const { groupId = '', serial, outgoing } = job;
  if (outgoing) return { ready: [{ ...job, outgoing }] };

  const group = tables.groups.get(groupId);
  const send = tables.sends.get(serial);
  const payload =
    group && payloadAt(tables, serial, group, (bytes) => write(({ sends }) => sends.setPayload(serial, bytes)));
  const refusal = membershipError(group, self.accountId) ?? refusals.get(groupId);
  if (refusal || !group || !send || !payload)
    return (write((tx) => giveUp(deps, tx, job, refusal ?? missingPayload())), {});
  if (!canSeal(deps) || !relay.sendMultiRecipientUnidentified || !relay.groups?.endorse)
    return needs(groupId, (call) => postToEach(deps, job, groupId, call));
  if (disputeError(group)) return needs(groupId, (call) => refreshUndisputed(deps, groupId, call));

  const seal = currentSeal(deps, op);
  if (isBlocked(seal)) return needs(groupId, seal);
  const endorsements = tokens.held(groupId);
  if (!endorsements)
    return needs(groupId, (call) => refreshUndisputed(deps, groupId, call).then(() => tokens.get(groupId, call)));
  if (Object.keys(group.members).some((accountId) => !tables.contacts.get(accountId)?.name))
    return (write((tx) => pinMembers(tx, group)), {});
  const routes = routesTo(deps, op, send, group, refusals);
  if (!Array.isArray(routes)) return routes;

  const endorsed = routes.filter(({ contact }) => endorsements.covers(contact.accountId));
  return encryptShared(deps, op, job, { group, routes: endorsed, seal, payload });
}
