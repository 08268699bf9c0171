import { SECOND_MS } from '../../../core/durations.js';
import { conversationKey } from '../../../protocol/ids.js';
import { isInForce } from '../../../store/blocks.js';
import type { GroupState, Joining } from '../../../store/groups.js';
import type { Tables } from '../../../store/tables.js';
import { accountIdOf } from '../../../wire/account-name.js';
import type { Tx } from '../../client-store.js';
import type { Uses } from '../../core.js';
import type { DatedRevision } from './chain.js';
import { viewOf } from './membership.js';

/** A block is dated by our idea of the Relay's clock. */
const CLOCK_TOLERANCE_MS = 5 * SECOND_MS;

const adds = ({ add }: DatedRevision, accountId: string): boolean =>
  add.some(({ account }) => accountIdOf(account) === accountId);

/** The last time that these revisions took an account from outside the group to inside. A demotion is none. */
export function lastJoining(
  before: GroupState,
  applied: readonly DatedRevision[],
  accountId: string,
): Joining | undefined {
  let isMember = accountId in before.members;
  let joining: Joining | undefined;
  for (const revision of applied) {
    const isAdded = adds(revision, accountId);
    if (isAdded && !isMember) joining = { by: revision.signer.accountId, at: revision.at };
    isMember = isAdded || (isMember && !revision.remove.includes(accountId));
  }
  return joining;
}

/** Whether the group, or the admin who added us, was blocked by then. A block does not end an earlier membership. */
export function isAgainstBlock({ blocks }: Tables, groupId: string, { by, at }: Joining): boolean {
  return [by, conversationKey({ groupId })].some((key) => {
    const times = blocks.get(key);
    return !!times && isInForce(times) && at >= times.blockedAt - CLOCK_TOLERANCE_MS;
  });
}

/** Turns a joining down. `stored` is the group as it was before, if we knew it. */
export function decline(stored: GroupState | undefined, joining: Joining): GroupState['declined'] {
  if (stored?.declined) return { ...stored.declined, ...joining };
  return { ...joining, before: stored && { title: stored.title, members: stored.members } };
}

/** After an unblock, takes up each invitation that was declined, unless we have left already. */
export function reconsider({ self, events }: Uses<'self' | 'events'>, tx: Tx): void {
  for (const group of tx.groups.all()) {
    const { groupId, declined, members } = group;
    if (!declined || !(self.accountId in members) || isAgainstBlock(tx, groupId, declined)) continue;
    const joined = { ...group, declined: undefined, leftLocally: undefined };
    tx.groups.set(groupId, joined);
    tx.afterCommit(() => events.groupChanged$.next(viewOf(joined, self.accountId)));
  }
}
