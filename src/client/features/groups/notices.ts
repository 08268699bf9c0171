import type { GroupState } from '../../../store/groups.js';
import type { Tx } from '../../client-store.js';
import type { Uses } from '../../core.js';
import { mayHaveOtherDevices, queueControl } from '../../outbox/jobs.js';
import { hasJoined, membershipError, refOf } from './membership.js';

type Deps = Uses<'self' | 'store' | 'events'>;

/** The outbox queue for the notices of a group, or for those to this account's other devices. */
export const noticeQueueOf = (subject: string): string => `notices:${subject}`;

/** Tells accounts of a revision that we made. For a new member this is the invitation, since it holds the group's key. */
export function tellMembers(deps: Deps, tx: Tx, group: GroupState, accountIds: readonly string[]): void {
  const { groupId } = group;
  const jobs = accountIds
    .filter((accountId) => accountId !== deps.self.accountId || mayHaveOtherDevices(deps, tx))
    .map((accountId) => ({
      kind: 'notice',
      queue: noticeQueueOf(groupId),
      accountId,
      name: group.members[accountId]?.account ?? tx.contacts.get(accountId)?.name,
      groupId,
    }));
  queueControl(
    deps,
    tx,
    { kind: 'group', from: deps.self.account, group: refOf(group), isDeclined: group.declined && true },
    jobs,
  );
}

/** A link code carries the groups of its moment. This covers those that came while it waited. */
export function tellOwnDeviceOfGroups(deps: Deps, tx: Tx, deviceId: number): void {
  const { accountId, account } = deps.self;
  for (const group of tx.groups.all().filter((each) => hasJoined(each, accountId))) {
    const job = { kind: 'notice', queue: noticeQueueOf(accountId), accountId, name: account, deviceId };
    queueControl(deps, tx, { kind: 'group', from: account, group: refOf(group) }, [job]);
  }
}

/** After a reinstall, asks members for the groups that have no other admin, which nobody else can change. */
export function askForGroups(deps: Deps, tx: Tx): void {
  const jobs = (tx.settings.get('membersToAsk') ?? []).map((accountId) => ({
    kind: 'ask-for-groups',
    queue: noticeQueueOf(accountId),
    accountId,
  }));
  queueControl(deps, tx, { kind: 'linked', from: deps.self.account, greeting: 'answers', wantsGroups: true }, jobs);
  tx.settings.set('membersToAsk', undefined);
}

/** A notice holds the group's key. So it goes only to an identity that the app has trusted, as a message would. */
export function tellReinstalledAdmin(deps: Deps, tx: Tx, accountId: string): void {
  const { trusted, identityKey } = tx.contacts.get(accountId) ?? {};
  if (!trusted) return;
  for (const group of tx.groups.all()) {
    const member = group.members[accountId];
    if (member?.admin && member.identityKey !== identityKey && !membershipError(group, deps.self.accountId))
      tellMembers(deps, tx, group, [accountId]);
  }
}
