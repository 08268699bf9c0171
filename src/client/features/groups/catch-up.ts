import type { SealstreamError } from '../../../core/errors.js';
import type { GroupState } from '../../../store/groups.js';
import type { Tx } from '../../client-store.js';
import type { Uses } from '../../core.js';
import { type Replay, replay } from './chain.js';
import { decline, isAgainstBlock, lastJoining } from './declining.js';
import type { Fetched } from './history.js';
import { pinMembers, upgradeRequired, viewOf } from './membership.js';
import { tellMembers } from './notices.js';

/** The revision that an invitation names. `isOwn`: it comes from this account, which has joined already. */
export interface Invitation {
  readonly hash: string;
  readonly isOwn: boolean;
}

type Standing = Pick<GroupState, 'leftLocally' | 'declined'>;

function announceChange(deps: Uses<'self' | 'store' | 'events'>, tx: Tx, { group, applied }: Replay): void {
  const { accountId, deviceId } = deps.self;
  if (applied.some(({ remove }) => remove.length > 0)) tx.distributions.delete(group.groupId);
  const ours = applied.filter(({ signer }) => signer.accountId === accountId && signer.deviceId === deviceId);
  if (ours.length > 0 && accountId in group.members) pinMembers(tx, group);
  if (ours.length > 0) {
    const concerned = new Set([...Object.keys(group.members), ...ours.flatMap(({ remove }) => remove)]);
    tellMembers(deps, tx, group, [...concerned]);
  }
  if (group.declined) return;
  const view = viewOf(group, accountId);
  tx.afterCommit(() => deps.events.groupChanged$.next(view));
}

/**
 * Stores what follows from the fetched revisions. A group that is new to us starts from `blank`, and is kept only if
 * its chain has added us, and leads through the revision that our invitation names. An error says that we cannot tell.
 */
export function catchUp(
  deps: Uses<'self' | 'store' | 'events'>,
  tx: Tx,
  blank: GroupState,
  { revisions, head, boxes }: Fetched,
  invitation: Invitation | undefined,
): Replay | SealstreamError | undefined {
  const stored = tx.groups.get(blank.groupId);
  const before = stored ?? blank;
  const replayed = replay(before, revisions, {
    pinOf: (accountId) =>
      accountId === deps.self.accountId
        ? { identityKey: deps.self.identityKey, trusted: true }
        : tx.contacts.get(accountId),
    invitedAt: stored ? undefined : invitation?.hash,
  });
  const { applied, doubted, needsUpgrade } = replayed;
  const { members, hashes } = replayed.group;
  const joining = lastJoining(before, applied, deps.self.accountId);
  if (!stored && !(hashes.includes(invitation?.hash ?? '') && joining))
    return needsUpgrade ? upgradeRequired() : undefined;
  const isDeclined = joining && !invitation?.isOwn && isAgainstBlock(tx, blank.groupId, joining);
  const afterJoining: Standing = isDeclined ? { leftLocally: true, declined: decline(stored, joining) } : {};
  const { leftLocally, declined } = joining ? afterJoining : before;

  const open = Object.entries(before.disputes).filter(([by, hash]) => by in members && !hashes.includes(hash));
  const reinstalled = doubted.find(
    ({ accountId, identityKey }) => tx.contacts.get(accountId)?.changedKey === identityKey,
  );
  const group: GroupState = {
    ...replayed.group,
    head: Math.max(before.head, head),
    disputes: Object.fromEntries(open),
    awaitsTrustIn: reinstalled?.accountId,
    needsUpgrade,
    leftLocally: deps.self.accountId in members ? leftLocally : undefined,
    declined,
  };
  for (const [number, box] of boxes) tx.revisions.add(group.groupId, number, box);
  if (
    applied.length > 0 ||
    (['head', 'awaitsTrustIn', 'needsUpgrade'] as const).some((field) => group[field] !== before[field])
  )
    tx.groups.set(group.groupId, group);
  if (applied.length > 0) announceChange(deps, tx, { ...replayed, group });
  // To leave at once would tell a blocked admin that we are online, so that waits for the upkeep.
  if (isDeclined && !tx.blocks.has(joining.by))
    tx.afterCommit(() => deps.events.addedToBlockedGroup$.next(group.groupId));
  return { ...replayed, group };
}
