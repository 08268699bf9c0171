import { SealstreamError } from '../../../core/errors.js';
import type { GroupRef } from '../../../protocol/content.js';
import type { GroupState } from '../../../store/groups.js';
import { quoted } from '../../../wire/hidden-characters.js';
import type { Group } from '../../api.js';
import type { Tx } from '../../client-store.js';

export function refOf({ groupId, key, revision, hashes }: GroupState): GroupRef {
  return { groupId, key, revision, hash: hashes.at(-1) ?? groupId };
}

/** A group that we know of only because we were added against a block is kept from the app. */
export const isShown = ({ declined }: GroupState): boolean => !declined || !!declined.before;

/** Whether this account's other devices are to be told of the group. */
export const hasJoined = ({ members, declined }: GroupState, ownAccountId: string): boolean =>
  ownAccountId in members && !declined;

export function viewOf(group: GroupState, ownAccountId: string): Group {
  const { groupId, declined } = group;
  const { title, members } = declined?.before ?? group;
  const leftLocally = group.leftLocally ?? !!declined;
  const all = Object.values(members).filter((member) => !leftLocally || member !== members[ownAccountId]);
  return {
    groupId,
    title,
    members: all.map(({ account }) => account),
    admins: all.filter(({ admin }) => admin).map(({ account }) => account),
    isMember: ownAccountId in members && !leftLocally,
  };
}

/**
 * An admin vouched for these keys, which is better than the Relay's word at first contact. Anybody can make us a
 * member of a group, though, so they are pinned only when we write to it.
 */
export function pinMembers({ contacts }: Tx, { members }: GroupState): void {
  for (const [accountId, { account, identityKey }] of Object.entries(members)) {
    const contact = contacts.get(accountId);
    if (!contact?.name) contacts.set({ accountId, identityKey, ...contact, name: account });
  }
}

export function upgradeRequired(): SealstreamError {
  return new SealstreamError('UPGRADE_REQUIRED', 'An admin has changed the group with a newer release of Sealstream');
}

export function unknownGroup(): SealstreamError {
  return new SealstreamError('UNKNOWN_GROUP', 'This device knows no such group');
}

export function membershipError(group: GroupState | undefined, ownAccountId: string): SealstreamError | undefined {
  if (!group) return unknownGroup();
  return ownAccountId in group.members && !group.leftLocally
    ? undefined
    : new SealstreamError('NOT_A_MEMBER', 'This account is no longer a member of the group');
}

const nameIn = ({ members }: GroupState, accountId: string): string => quoted(members[accountId]?.account ?? accountId);

/** Why we cannot follow the group's next revision yet. */
export function stallError(group: GroupState): SealstreamError | undefined {
  if (group.needsUpgrade) return upgradeRequired();
  if (group.awaitsTrustIn === undefined) return undefined;
  return new SealstreamError(
    'UNTRUSTED_IDENTITY',
    `${nameIn(group, group.awaitsTrustIn)} has changed the group under a new identity. See identityChanges$ and trustIdentity()`,
  );
}

/** A revision that we have not seen may be a removal, so nothing is sent to the group meanwhile. */
export function disputeError(group: GroupState): SealstreamError | undefined {
  const [accountId] = Object.keys(group.disputes);
  const stall = stallError(group);
  if (stall || accountId === undefined) return stall;
  return new SealstreamError(
    'GROUP_STATE_INVALID',
    `${nameIn(group, accountId)} knows a revision of the group that we cannot verify. Sending waits until we can, or they are removed`,
    { retryable: true },
  );
}

/**
 * A former member's message counts only if it was on its way before the removal. The Relay's times say so, and since
 * the Relay may lie, it must also have come ahead of the first mail that told us of the removal.
 */
export function mayWriteTo(
  group: GroupState,
  accountId: string,
  arrival: { seq: number; enqueuedAt: number },
): boolean {
  if (accountId in group.members) return true;
  const former = group.former[accountId];
  return !!former && arrival.enqueuedAt <= former.at && arrival.seq < (former.heardAtSeq ?? Infinity);
}
