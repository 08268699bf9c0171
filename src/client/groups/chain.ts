import type { FormerMember, GroupState, Member } from '../../store/groups.js';
import { accountIdOf } from '../../wire/account-name.js';
import { GROUP_MEMBERS } from '../../wire/limits.js';
import { MARKER_LIFETIME_MS } from '../limits.js';
import type { SignedRevision } from './revision.js';

/** A group of which no revision is known yet. */
export function blankGroup(groupId: string, key: string): GroupState {
  return { groupId, key, title: '', revision: 0, hashes: [], head: 0, members: {}, former: {} };
}

/** Whether the revision follows from `group`, and its signer may make it: an admin, or a member who only leaves. */
export function follows(group: GroupState, number: number, revision: SignedRevision): boolean {
  const { signer, add, remove, promote } = revision;
  if (revision.number !== number || revision.previous !== group.hashes.at(-1)) return false;
  if (group.revision === 0) {
    const isFounder = add.some(
      ({ account, identityKey }) => accountIdOf(account) === signer.accountId && identityKey === signer.identityKey,
    );
    return revision.hash === group.groupId && isFounder && promote.includes(signer.accountId);
  }
  const member = group.members[signer.accountId];
  const onlyLeaves = add.length === 0 && promote.length === 0 && remove.length === 1 && remove[0] === signer.accountId;
  return !!member && (member.admin || onlyLeaves);
}

/** The group after a revision that follows from it. Undefined if it would overfill the group. */
export function applyRevision(group: GroupState, revision: SignedRevision, at: number): GroupState | undefined {
  const members = new Map<string, Member>(Object.entries(group.members));
  const former = new Map<string, FormerMember>(
    Object.entries(group.former).filter(([, left]) => at - left.at < MARKER_LIFETIME_MS),
  );
  const amend = (accountId: string, changes: Partial<Member>): void => {
    const member = members.get(accountId);
    if (member) members.set(accountId, { ...member, ...changes });
  };

  amend(revision.signer.accountId, { identityKey: revision.signer.identityKey });
  for (const accountId of revision.remove)
    if (members.delete(accountId)) former.set(accountId, { revision: revision.number, at });
  for (const { account, identityKey } of revision.add) {
    const accountId = accountIdOf(account);
    members.set(accountId, { account, identityKey, admin: members.get(accountId)?.admin ?? false });
    former.delete(accountId);
  }
  for (const accountId of revision.promote) amend(accountId, { admin: true });
  if (members.size > GROUP_MEMBERS) return undefined;
  return {
    ...group,
    title: revision.title ?? group.title,
    revision: revision.number,
    hashes: [...group.hashes, revision.hash],
    members: Object.fromEntries(members),
    former: Object.fromEntries(former),
  };
}
