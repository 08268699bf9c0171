import type { GroupState } from '../../store/groups.js';
import type { Context, Tx } from '../context.js';
import { lanes, mayHaveOtherDevices, queueControl } from '../outbox/queue.js';
import { refOf } from './membership.js';

/** Tells accounts of a revision that we made. For a new member this is the invitation, since it holds the group's key. */
export function tellMembers(context: Context, tx: Tx, group: GroupState, accountIds: readonly string[]): void {
  const { groupId } = group;
  const jobs = accountIds
    .filter((accountId) => accountId !== context.self.accountId || mayHaveOtherDevices(context, tx))
    .map(
      (accountId) =>
        ({
          kind: 'notice',
          lane: lanes.notices(groupId),
          accountId,
          name: group.members[accountId]?.account ?? tx.contacts.get(accountId)?.name,
          groupId,
        }) as const,
    );
  queueControl(context, tx, { kind: 'group', from: context.self.account, group: refOf(group) }, jobs);
}

/** A link code carries the groups of its moment. This covers those that came while it waited. */
export function tellOwnDeviceOfGroups(context: Context, tx: Tx, deviceId: number): void {
  const { accountId, account } = context.self;
  for (const group of tx.groups.all().filter(({ members }) => accountId in members)) {
    const job = { kind: 'notice', lane: lanes.notices(accountId), accountId, name: account, deviceId } as const;
    queueControl(context, tx, { kind: 'group', from: account, group: refOf(group) }, [job]);
  }
}
