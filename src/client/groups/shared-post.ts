import { SealstreamError } from '../../core/errors.js';
import { type Bytes, toBase64 } from '../../crypto/bytes.js';
import { sealedContent } from '../../crypto/envelopes.js';
import { sealedPostKey } from '../../crypto/labels.js';
import { sharedEnvelope } from '../../crypto/shared-envelope.js';
import type { GroupState } from '../../store/groups.js';
import type { Job } from '../../store/jobs.js';
import type { Send } from '../../store/sends.js';
import type { RelayCall } from '../../transport/relay-server.js';
import { readPayload, writePayload } from '../content/payload.js';
import { writePlaintext } from '../content/plaintext.js';
import type { Context, Tx } from '../context.js';
import { canSeal, currentSeal, isObstacle, reach, type Route, type Seal } from '../outbox/addressing.js';
import type { Errand, Postal } from '../outbox/postal.js';
import { queueJob } from '../outbox/queue.js';
import { skipping } from '../outbox/sends.js';
import { abandon, drop } from '../outbox/settle.js';
import { AGAIN, errand, type Refused, type Step } from '../outbox/step.js';
import { currentDistribution } from './distribution.js';
import { disputeError, membershipError, pinMembers, refOf } from './membership.js';

/** Gives one member a post of their own, behind the group's shared one. */
export function queueOwnPost(
  context: Context,
  tx: Tx,
  { lane, serial, groupId, createdAt }: Job,
  accountId: string,
): void {
  queueJob(context, tx, {
    kind: 'member',
    lane,
    serial,
    groupId,
    createdAt,
    accountId,
    name: tx.contacts.get(accountId)?.name,
  });
}

/** The send's payload, naming the revision under which it leaves. */
function payloadAt(tx: Tx, serial: number, group: GroupState): Bytes | undefined {
  const stored = tx.sends.payload(serial);
  const payload = stored && readPayload(stored);
  if (payload?.content.kind !== 'message') return undefined;
  if (payload.content.group?.revision === group.revision) return stored;
  const current = writePayload({ ...payload.content, group: refOf(group) }, payload.body);
  tx.sends.setPayload(serial, current);
  return current;
}

async function refreshUndisputed(postal: Postal, groupId: string, call: RelayCall): Promise<void> {
  const group = await postal.groupSync.refresh(groupId, call);
  const error = group && postal.self.accountId in group.members && disputeError(group);
  if (error) throw error;
}

/** With no shared post, the Relay does not check our revision, so we ask for the latest first. */
function postToEach(postal: Postal, job: Job, groupId: string): Errand {
  return async (call) => {
    await refreshUndisputed(postal, groupId, call);
    await postal.transact((tx) => {
      const group = tx.groups.get(groupId);
      if (!group || membershipError(group, postal.self.accountId) || !payloadAt(tx, job.serial, group)) return;
      pinMembers(tx, group);
      for (const accountId of Object.keys(group.members)) queueOwnPost(postal, tx, job, accountId);
      drop(postal, tx, job);
    });
  };
}

/** The members that this send can reach, or the errands that it takes. Those who cannot be reached are left out. */
function reachMembers(postal: Postal, tx: Tx, send: Send, group: GroupState, refused: Refused): Route[] | Step {
  const skipped = new Set(send.tally.skipped?.map(({ account }) => account));
  const errands = new Map<string, Errand>();
  const routes: Route[] = [];
  let updated = send;
  for (const [accountId, { account: name }] of Object.entries(group.members)) {
    if (skipped.has(name)) continue;
    const found = refused.get(accountId) ?? reach(postal, tx, { accountId, name, channel: 'durable' });
    if (!isObstacle(found)) routes.push(found);
    else if (typeof found === 'function') errands.set(accountId, found);
    else updated = skipping(updated, name, found.code);
  }
  if (updated !== send) tx.sends.update(updated);
  return errands.size > 0 ? { kind: 'errands', errands } : routes;
}

async function encryptShared(
  postal: Postal,
  tx: Tx,
  job: Job,
  group: GroupState,
  routes: readonly Route[],
  seal: Seal,
  payload: Bytes,
): Promise<Step> {
  const { self } = postal;
  const { groupId } = group;
  const { serial, lane, createdAt } = job;
  const { distributionId, isHeldBy } = currentDistribution(tx, groupId);
  const senderKey = await tx.senderKeys.share(groupId, distributionId);

  const lacking = routes.filter(
    ({ contact, devices }) => !devices.every((device) => isHeldBy(contact.accountId, device)),
  );
  if (lacking.length > 0) {
    const preMessage = {
      serial,
      lane,
      createdAt,
      groupId,
      distributionId,
      payload: toBase64(writePayload({ kind: 'sender-key', from: self.account, groupId, senderKey })),
    };
    for (const {
      contact: { accountId, name },
    } of lacking)
      queueJob(postal, tx, { ...preMessage, kind: 'sender-key', accountId, name, envelopeSerial: tx.nextSerial() });
    return AGAIN;
  }

  const recipients = routes.flatMap(({ contact: { accountId, identityKey }, devices }) =>
    devices.map((device) => ({ ...device, accountId, identityKey })),
  );
  const plaintext = writePlaintext({ serial, ephemeral: false, accessKey: self.accessKey, replaces: [], payload });
  const content = sealedContent(
    { serial, application: true },
    await tx.senderKeys.encrypt(groupId, distributionId, plaintext),
    seal.certificate,
  );
  const outgoing = {
    key: sealedPostKey(),
    envelope: await sharedEnvelope(postal.local, tx.sessions, recipients, content),
    revision: group.head,
    deviceCounts: {
      ...Object.fromEntries(routes.map(({ contact, devices }) => [contact.accountId, devices.length])),
      [self.accountId]: 0,
    },
    sealedUntil: seal.until,
  };
  tx.jobs.setOutgoing(job.seq, outgoing);
  for (const recipient of recipients) tx.copies.set({ ...recipient, serial });
  return { kind: 'post', jobs: [{ ...job, outgoing }] };
}

/** The next step for a group message: sessions with every member, pre-messages for those who lack our key, the post. */
export async function prepareShared(postal: Postal, tx: Tx, job: Job, refused: Refused): Promise<Step> {
  const { groupId = '', outgoing } = job;
  if (outgoing) return { kind: 'post', jobs: [{ ...job, outgoing }] };

  const group = tx.groups.get(groupId);
  const send = tx.sends.get(job.serial);
  const payload = group && payloadAt(tx, job.serial, group);
  const refusal = membershipError(group, postal.self.accountId) ?? refused.get(groupId);
  if (refusal || !group || !send || !payload) {
    abandon(postal, tx, job, refusal ?? new SealstreamError('STORE_FAILED', 'The message is missing from the store'));
    return AGAIN;
  }
  const { relay } = postal;
  if (!canSeal(postal) || !relay.sendMultiRecipientUnidentified || !relay.groups?.endorse)
    return errand(groupId, postToEach(postal, job, groupId));
  if (disputeError(group)) return errand(groupId, (call) => refreshUndisputed(postal, groupId, call));

  const seal = currentSeal(postal, tx);
  if (isObstacle(seal)) return errand(groupId, seal);
  const endorsements = postal.tokens.held(groupId);
  if (!endorsements)
    return errand(groupId, (call) =>
      refreshUndisputed(postal, groupId, call).then(() => postal.tokens.get(groupId, call)),
    );
  pinMembers(tx, group);
  const routes = reachMembers(postal, tx, send, group, refused);
  if (!Array.isArray(routes)) return routes;

  const endorsed = routes.filter(({ contact }) => endorsements.covers(contact.accountId));
  return encryptShared(postal, tx, job, group, endorsed, seal, payload);
}
