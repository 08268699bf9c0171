import type { GroupState } from '../../store/groups.js';
import { accountIdOf } from '../../wire/account-name.js';
import type { Context, Tx } from '../context.js';
import { type DatedRevision, type Replay, replay } from './chain.js';
import { viewOf } from './membership.js';
import { tellMembers } from './notices.js';

/** What the Relay has of a group, as far as it is well signed. */
export interface Fetched {
  readonly revisions: readonly DatedRevision[];
  readonly head: number;
}

/** An admin vouched for these keys, which is better than taking the Relay's word at first contact. */
function pinMembers(tx: Tx, { members }: GroupState): void {
  for (const [accountId, { account, identityKey }] of Object.entries(members)) {
    const contact = tx.contacts.get(accountId);
    if (!contact?.name) tx.contacts.set({ accountId, identityKey, ...contact, name: account });
  }
}

function announceChange(context: Context, tx: Tx, { group, applied }: Replay): void {
  const { accountId, deviceId } = context.self;
  if (applied.some(({ remove }) => remove.length > 0)) tx.distributions.delete(group.groupId);
  pinMembers(tx, group);
  const ours = applied.filter(({ signer }) => signer.accountId === accountId && signer.deviceId === deviceId);
  if (ours.length > 0)
    tellMembers(context, tx, group, [
      ...new Set([...Object.keys(group.members), ...ours.flatMap(({ remove }) => remove)]),
    ]);
  const view = viewOf(group, accountId);
  tx.afterCommit(() => context.facts.groupChanged$.next(view));
}

/**
 * Stores what follows from the fetched revisions. A group that is new to us starts from `blank`, and is kept only if
 * its chain has added us, and leads through the revision that our invitation names.
 */
export function catchUp(
  context: Context,
  tx: Tx,
  blank: GroupState,
  { revisions, head }: Fetched,
  invitation: string | undefined,
): Replay | undefined {
  const stored = tx.groups.get(blank.groupId);
  const before = stored ?? blank;
  const replayed = replay(before, revisions, {
    pinOf: (accountId) => tx.contacts.get(accountId),
    invitedAt: stored ? undefined : invitation,
  });
  const { applied, doubted } = replayed;
  const { members, hashes } = replayed.group;
  const addsUs = ({ add }: DatedRevision): boolean =>
    add.some(({ account }) => accountIdOf(account) === context.self.accountId);
  if (!stored && !(hashes.includes(invitation ?? '') && applied.some(addsUs))) return undefined;

  const open = Object.entries(before.disputes).filter(([by, hash]) => by in members && !hashes.includes(hash));
  const reinstalled = doubted.find(
    ({ accountId, identityKey }) => tx.contacts.get(accountId)?.changedKey === identityKey,
  );
  const group: GroupState = {
    ...replayed.group,
    head: Math.max(before.head, head),
    disputes: Object.fromEntries(open),
    awaitsTrustIn: reinstalled?.accountId,
  };
  if (applied.length > 0 || group.head !== before.head || group.awaitsTrustIn !== before.awaitsTrustIn)
    tx.groups.set(group.groupId, group);
  if (applied.length > 0) announceChange(context, tx, { ...replayed, group });
  return { ...replayed, group };
}
