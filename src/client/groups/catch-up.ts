import { SealstreamError } from '../../core/errors.js';
import type { GroupState } from '../../store/groups.js';
import type { GroupHistory } from '../../wire/groups.js';
import type { Context, Tx } from '../context.js';
import { applyRevision, follows } from './chain.js';
import { viewOf } from './membership.js';
import { tellMembers } from './notices.js';
import { readRevision, type SignedRevision } from './revision.js';

export interface CaughtUp {
  /** Undefined if we were never a member. */
  readonly group?: GroupState;
  /** A revision that would follow, but for a signer's key that we do not know. */
  readonly doubted?: SignedRevision;
}

/**
 * The key that the chain vouches for, or the one that we have pinned, which differs after a reinstall. For what
 * happened before we joined, the admin who added us has vouched.
 */
function knowsKey(tx: Tx, group: GroupState, { signer }: SignedRevision, hasJoined: boolean): boolean {
  return (
    !hasJoined ||
    [group.members[signer.accountId], tx.contacts.get(signer.accountId)].some(
      (known) => known?.identityKey === signer.identityKey,
    )
  );
}

/** An admin vouched for these keys, which is better than taking the Relay's word at first contact. */
function pinMembers(tx: Tx, { members }: GroupState): void {
  for (const [accountId, { account, identityKey }] of Object.entries(members)) {
    const contact = tx.contacts.get(accountId);
    if (!contact?.name) tx.contacts.set({ accountId, identityKey, ...contact, name: account });
  }
}

/**
 * Applies the revisions that the Relay gave after number `after`. One that does not verify is passed over, so that
 * neither the Relay nor a member who leaves can change a group, or freeze it, with a forgery.
 */
export function catchUp(
  context: Context,
  tx: Tx,
  blank: GroupState,
  after: number,
  entries: GroupHistory['revisions'],
): CaughtUp {
  const { accountId, deviceId } = context.self;
  const stored = tx.groups.get(blank.groupId);
  const before = stored ?? blank;
  let group = before;
  let hasJoined = !!stored;
  let doubted: SignedRevision | undefined;
  let hasForgery = false;
  const toTell = new Set<string>();

  for (const [index, { revision: box, at }] of entries.entries()) {
    const number = after + index + 1;
    if (number <= group.revision) continue;
    const revision = readRevision(group.key, box);
    const fits = revision && follows(group, number, revision);
    const next = fits && knowsKey(tx, group, revision, hasJoined) ? applyRevision(group, revision, at) : undefined;
    if (!revision || !next) {
      if (fits) doubted ??= revision;
      hasForgery ||= number > before.head;
      continue;
    }
    if (revision.remove.length > 0) tx.distributions.delete(group.groupId);
    const isOurs = revision.signer.accountId === accountId && revision.signer.deviceId === deviceId;
    if (isOurs) for (const member of [...Object.keys(group.members), ...Object.keys(next.members)]) toTell.add(member);
    group = next;
    doubted = undefined;
    hasJoined ||= accountId in group.members;
  }
  if (!hasJoined) return {};

  const { dispute } = group;
  const isDisputed = dispute && dispute.accountId in group.members && !group.hashes.includes(dispute.hash);
  group = { ...group, head: Math.max(before.head, after + entries.length), dispute: isDisputed ? dispute : undefined };
  if (group.head !== before.head || group.revision !== before.revision || group.dispute !== dispute)
    tx.groups.set(group.groupId, group);
  if (hasForgery) {
    tx.afterCommit(() =>
      context.report(
        new SealstreamError(
          'GROUP_STATE_INVALID',
          'A revision of a group was ignored: no admin that we know signed it',
        ),
      ),
    );
  }
  if (group.revision !== before.revision) {
    pinMembers(tx, group);
    if (toTell.size > 0) tellMembers(context, tx, group, [...toTell]);
    const view = viewOf(group, accountId);
    tx.afterCommit(() => context.facts.groupChanged$.next(view));
  }
  return { group, doubted };
}
