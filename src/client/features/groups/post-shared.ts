import { hasCode } from '../../../core/errors.js';
import type { GroupState } from '../../../store/groups.js';
import type { Job, SharedOutgoing } from '../../../store/jobs.js';
import type { RelayCall } from '../../../transport/relay-server.js';
import type { SharedPostResult } from '../../../wire/posts.js';
import type { Tx } from '../../client-store.js';
import type { ReadyJob } from '../../outbox/jobs.js';
import { continueSend, counting, skipping, skippingDevices } from '../../outbox/sends.js';
import { giveUp, learnFromRefusal, withDeadline } from '../../outbox/settle.js';
import { queueOwnPost, type SharedPostDeps } from './plan-shared.js';
import type { Endorsements } from './tokens.js';

/** The group has changed since the post was made, or our tokens are out of date. */
const OUTDATED = ['GROUP_CONFLICT', 'SEALED_SENDER_REFUSED', 'NOT_A_MEMBER', 'UNKNOWN_GROUP'];
const TOO_LARGE = ['MESSAGE_TOO_LARGE', 'REQUEST_TOO_LARGE'];

function settleShared(
  deps: SharedPostDeps,
  tx: Tx,
  job: Job,
  { deviceCounts }: SharedOutgoing,
  result: SharedPostResult,
  endorsements: Endorsements,
): void {
  if (!tx.jobs.delete(job.seq)) return;
  const refusals = new Map(result.refused?.map((refusal) => [refusal.accountId, refusal]));
  const members = tx.groups.get(job.groupId ?? '')?.members ?? {};
  const nameOf = (accountId: string): string => tx.contacts.get(accountId)?.name ?? accountId;
  const skipped = new Set(tx.sends.get(job.serial)?.tally.skipped?.map(({ account }) => account));
  const newlySkipped = new Map<string, string>();
  const leftOut = result.leftOut?.filter(({ accountId }) => accountId in deviceCounts) ?? [];
  let devices = 0;

  for (const [accountId, count] of Object.entries(deviceCounts)) {
    const refusal = refusals.get(accountId);
    if (!refusal) {
      devices += Math.max(0, count - leftOut.filter((device) => device.accountId === accountId).length);
      if (count > 0) tx.deliveries.advance(job.serial, nameOf(accountId), 'sent');
      continue;
    }
    tx.copies.deleteForAccount(job.serial, accountId);
    if (learnFromRefusal(deps, tx, accountId, refusal)) queueOwnPost(deps, tx, job, accountId);
    else newlySkipped.set(nameOf(accountId), refusal.code);
  }
  // The Relay would not endorse these, or they joined while the post waited. Only the first kind is owed the message.
  for (const accountId of Object.keys(members).filter(
    (member) => !(member in deviceCounts) && !skipped.has(nameOf(member)),
  )) {
    if (!endorsements.covers(accountId)) queueOwnPost(deps, tx, job, accountId);
  }
  continueSend(deps, tx, job.serial, (send) =>
    [...newlySkipped].reduce(
      (sofar, [name, code]) => skipping(sofar, name, code),
      skippingDevices(tx, counting(send, devices, result), leftOut),
    ),
  );
}

/** Posts a group message under a token for exactly its recipients, and records who got it. */
export async function postShared(deps: SharedPostDeps, job: ReadyJob, call: RelayCall): Promise<void> {
  const { groupId = '' } = job;
  const outgoing = job.outgoing as SharedOutgoing;
  const { key, envelope, revision, deviceCounts } = outgoing;
  function forgetCopies(tx: Tx, except: GroupState['members'] = {}): void {
    for (const accountId of Object.keys(deviceCounts))
      if (!(accountId in except)) tx.copies.deleteForAccount(job.serial, accountId);
  }
  try {
    const endorsements = await deps.tokens.get(groupId, call);
    const groupToken = await endorsements.tokenFor(Object.keys(deviceCounts));
    const result = await deps.dispatcher.fanOut(
      withDeadline(deps, { key, envelope, revision, groupId, groupToken }, job),
      call,
    );
    await deps.store.write((tx) => settleShared(deps, tx, job, outgoing, result, endorsements));
  } catch (error) {
    if (hasCode(error, ...TOO_LARGE, 'DEVICE_REVOKED', 'SEND_EXPIRED')) {
      return deps.store.write((tx) => {
        forgetCopies(tx);
        giveUp(deps, tx, job, error);
      });
    }
    if (!hasCode(error, ...OUTDATED)) throw error;
    deps.tokens.forget(groupId);
    const group = await deps.groupSync.refresh(groupId, call);
    await deps.store.write((tx) => {
      // Members keep their copies, since an earlier try whose answer was lost may have been stored.
      forgetCopies(tx, group?.members);
      tx.jobs.setOutgoing(job.seq, undefined);
    });
  }
}
