import { hasCode, SealstreamError } from '../../../core/errors.js';
import type { GroupState } from '../../../store/groups.js';
import type { RelayCall } from '../../../transport/relay-server.js';
import type { Tx } from '../../client-store.js';
import type { Uses } from '../../core.js';
import { queueControl } from '../../outbox/jobs.js';
import { fetchHistory, groupCalls } from './history.js';
import { refOf } from './membership.js';
import { noticeQueueOf } from './notices.js';
import { NO_CHANGE, readRevision, rosterChange } from './revision.js';

type Deps = Uses<'self' | 'engine' | 'store' | 'events' | 'relay'>;

/** The Relay will not take a revision from us. Another member may do better. */
const REFUSED = [
  'NOT_AN_ADMIN',
  'NOT_A_MEMBER',
  'UNKNOWN_GROUP',
  'GROUP_CONFLICT',
  'INVALID_REQUEST',
  'UNKNOWN_ACCOUNT',
];

export function relayIsBehind(): SealstreamError {
  const message =
    'The Relay has lost revisions of the group, as after a restore. An admin who has them must come online';
  return new SealstreamError('GROUP_STATE_INVALID', message, { retryable: true });
}

/** Gives a restored Relay the revisions after `relayHead` again, unchanged. False if we lack one, or may not. */
export async function giveBack(deps: Deps, group: GroupState, relayHead: number, call: RelayCall): Promise<boolean> {
  const { groupId, key, hashes } = group;
  for (let number = relayHead + 1; number <= group.head; number++) {
    const box = deps.store.read().revisions.get(groupId, number);
    if (box === undefined) return false;
    // A forgery keeps its number, and changes nothing.
    const revision = readRevision(deps.engine, key, box);
    const change = revision && hashes.includes(revision.hash) ? revision : NO_CHANGE;
    try {
      await groupCalls(deps).change({ groupId, number, revision: box, ...rosterChange(change) }, call);
    } catch (error) {
      if (hasCode(error, ...REFUSED)) return false;
      throw error;
    }
  }
  return true;
}

/** Asks a group's admins to look at the Relay's copy. */
export function alertAdmins(deps: Deps, tx: Tx, group: GroupState): void {
  const jobs = Object.entries(group.members)
    .filter(([accountId, { admin }]) => admin && accountId !== deps.self.accountId)
    .map(([accountId, { account }]) => ({ kind: 'notice', queue: noticeQueueOf(accountId), accountId, name: account }));
  if (jobs.length > 0)
    queueControl(deps, tx, { kind: 'group', from: deps.self.account, group: refOf(group), relayIsBehind: true }, jobs);
}

/** Format 1 kept no revisions, so they are fetched once more. */
export async function fetchUnkept(deps: Deps, group: GroupState, call: RelayCall): Promise<void> {
  if (deps.store.read().revisions.get(group.groupId, 1) !== undefined) return;
  const { boxes } = await fetchHistory(deps, group, 0, call);
  await deps.store.write(({ revisions }) => boxes.forEach((box, number) => revisions.add(group.groupId, number, box)));
}
