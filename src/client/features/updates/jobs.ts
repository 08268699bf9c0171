import { hasCode, SealstreamError } from '../../../core/errors.js';
import { type Content, readPayloadOfKind } from '../../../protocol/content.js';
import { conversationKey } from '../../../protocol/ids.js';
import type { GroupState } from '../../../store/groups.js';
import { type Job, ON_HOLD } from '../../../store/jobs.js';
import type { Send } from '../../../store/sends.js';
import { quoted } from '../../../wire/hidden-characters.js';
import type { Tx } from '../../client-store.js';
import type { Self } from '../../core.js';
import { mayHaveOtherDevices, queueJob } from '../../outbox/jobs.js';
import { disputeError, membershipError, pinMembers } from '../groups/membership.js';
import { GroupSync } from '../groups/sync.js';
import type { Needs } from '../parts.js';
import { REPAIR_JOB } from '../retries/request.js';

type Deps = Needs<'self' | 'store' | 'events' | 'report' | 'outbox'>;

/** Queues of their own, since an update is tried for longer than the messages that it would hold up. */
export const updateQueueOf = (to: { accountId: string } | { groupId: string }): string =>
  `updates:${conversationKey(to)}`;
const heldBehind = ({ serial }: Send): string => `${ON_HOLD}send:${serial}.`;

/**
 * An update waits for its message, if that is still in the outbox. A device that is linked meanwhile would otherwise get
 * the one and not the other.
 */
export function queueUpdate(deps: Deps, tx: Tx, serial: number, to: Send['to'], message: Send | undefined): void {
  const { accountId, account: name } = 'account' in to ? to : deps.self;
  const job = { kind: 'address-update', serial, accountId, name, groupId: 'groupId' in to ? to.groupId : undefined };
  if (message && !message.finished)
    tx.jobs.add({ ...job, queue: heldBehind(message), createdAt: tx.now, since: tx.moment });
  else if ('groupId' in to) queueJob(deps, tx, { ...job, queue: updateQueueOf(to) });
  else queueForRecipients(deps, tx, job);
}

function contentOf({ sends }: Tx, serial: number): Content<'update'> | undefined {
  return readPayloadOfKind('update', sends.payload(serial))?.content;
}

/** An edit would show its text to a member who joined after the message. Only the device that sent that knows who did. */
function recipientsOfEdited(self: Self, tx: Tx, serial: number): Set<string> | undefined {
  const content = contentOf(tx, serial);
  const send = content?.change === 'edit' ? tx.sends.findByMessageId(self, content.messageId) : undefined;
  const deliveries = send ? tx.deliveries.of(send.serial) : [];
  return deliveries.length > 0 ? new Set(deliveries.map(({ account }) => account)) : undefined;
}

function queueForRecipients(
  deps: Deps,
  tx: Tx,
  job: Pick<Job, 'serial' | 'accountId' | 'name' | 'groupId' | 'since'>,
): void {
  const { self } = deps;
  const { serial, groupId, since = tx.moment } = job;
  const names = new Map([
    [job.accountId, job.name],
    [self.accountId, self.account],
  ]);
  if (groupId !== undefined) {
    const group = tx.groups.get(groupId) as GroupState;
    const refusal = membershipError(group, self.accountId) ?? disputeError(group);
    if (refusal) throw refusal;
    pinMembers(tx, group);
    const recipients = recipientsOfEdited(self, tx, serial);
    for (const [accountId, { account }] of Object.entries(group.members))
      if (recipients?.has(account) ?? true) names.set(accountId, account);
  }
  if (!mayHaveOtherDevices(deps, tx)) names.delete(self.accountId);
  for (const [accountId, name] of names)
    queueJob(deps, tx, {
      kind: 'update',
      queue: updateQueueOf({ accountId }),
      capability: 'updates',
      serial,
      accountId,
      name,
      groupId,
      since,
    });
  tx.sends.releasePayload(serial);
}

/** `address-update` finds out who is to get an update, and `update` takes it to one account. */
export function defineUpdateJobs(deps: Deps, groupSync: GroupSync): void {
  const { store, events, report, outbox } = deps;

  function onGivenUp(tx: Tx, { seq, serial, kind, name = '', groupId }: Job, { code, message }: SealstreamError): void {
    const { change = 'update', messageId } = contentOf(tx, serial) ?? {};
    const whom = groupId !== undefined && kind !== 'update' ? 'a group' : quoted(name);
    if (!tx.jobs.delete(seq)) return;
    tx.sends.releasePayload(serial);
    if (code !== 'UNKNOWN_DEVICE')
      tx.afterCommit(() =>
        report(new SealstreamError(code, `The ${change} did not reach ${whom}. ${message}`, { messageId })),
      );
  }

  events.inCommit.sendEnded.listen((tx, { send, hasFailed }) => {
    const queue = updateQueueOf(send.to);
    if (hasFailed && !outbox.deps.departures.mayHaveLeft(tx, send))
      for (const serial of tx.jobs.serialsIn(heldBehind(send))) tx.sends.delete(serial);
    else if (tx.jobs.move(heldBehind(send), queue)) tx.afterCommit(() => events.jobQueued$.next(queue));
  });

  outbox.define({
    'address-update': {
      lifetimeMs: REPAIR_JOB.lifetimeMs,
      onGivenUp,
      async perform(job, call) {
        try {
          // The Relay does not check the revision of pairwise posts, so we ask for the latest first.
          if (job.groupId !== undefined) await groupSync.refresh(job.groupId, call);
          await store.write((tx) => tx.jobs.delete(job.seq) && queueForRecipients(deps, tx, job));
        } catch (error) {
          if (!hasCode(error, 'UNKNOWN_GROUP', 'NOT_A_MEMBER', 'UNSUPPORTED', 'DEVICE_REVOKED')) throw error;
          await store.write((tx) => onGivenUp(tx, job, error));
        }
      },
    },
    update: {
      ...REPAIR_JOB,
      onGivenUp,
      isObsolete: ({ groups }, { groupId, accountId }) =>
        groupId !== undefined && !groups.get(groupId)?.members[accountId],
      onAccepted: ({ sends }, { serial }) => sends.releasePayload(serial),
      onUnsupported(tx, { serial, accountId, name = accountId }) {
        const message = `A device of ${quoted(name)} runs a version without reactions, edits and retractions, and misses one`;
        tx.sends.releasePayload(serial);
        tx.afterCommit(() => report(new SealstreamError('UPGRADE_REQUIRED', message)));
      },
    },
  });
}
