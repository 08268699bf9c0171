import { SealstreamError } from '../../core/errors.js';
import type { GroupChange } from '../../wire/groups.js';
import { GROUP_MEMBERS } from '../../wire/limits.js';
import type { Context } from '../context.js';
import type { Reader, Transaction } from '../storage/port.js';
import { type GroupMember, groupMembers } from '../storage/tables.js';
import { charge, checkProportion } from './group-quota.js';
import type { Handlers } from './handlers.js';

/** Whether each current member is an admin. */
type Roster = Map<string, boolean>;

export const notAMember = (): SealstreamError =>
  new SealstreamError('NOT_A_MEMBER', 'This account is not a member of the group');

/** 0 for a group that does not exist. */
export async function currentNumber(sql: Reader, groupId: string): Promise<number> {
  const [head] = await sql.all<{ number: number }>('SELECT number FROM group_heads WHERE id = ?', groupId);
  return head?.number ?? 0;
}

export async function readRoster(sql: Reader, groupId: string): Promise<Roster> {
  const members = await sql.all<GroupMember>(
    `SELECT ${groupMembers.selection} FROM group_members WHERE group_id = ? AND removed_in IS NULL ORDER BY account_id`,
    groupId,
  );
  return new Map(members.map(({ accountId, isAdmin }) => [accountId, isAdmin === 1]));
}

function authorize(roster: Roster, { number, added, removed, promoted }: GroupChange, author: string): void {
  if (number === 1) {
    if (added.includes(author) && promoted.includes(author)) return;
    throw new SealstreamError('INVALID_REQUEST', 'The first revision must make its author a member and an admin');
  }
  if (!roster.has(author)) throw notAMember();
  const onlyLeaves = added.length + promoted.length === 0 && removed.length === 1 && removed[0] === author;
  if (!roster.get(author) && !onlyLeaves) throw new SealstreamError('NOT_AN_ADMIN', 'Only an admin may change a group');
}

function apply(before: Roster, { added, removed, promoted }: GroupChange): Roster {
  const after = new Map(before);
  removed.forEach((accountId) => after.delete(accountId));
  added.forEach((accountId) => after.set(accountId, after.get(accountId) ?? false));
  if (after.size > GROUP_MEMBERS) throw new SealstreamError('GROUP_FULL', `A group may have ${GROUP_MEMBERS} members`);
  if (!promoted.every((accountId) => after.has(accountId))) {
    throw new SealstreamError('INVALID_REQUEST', 'Only a member can be made an admin');
  }
  promoted.forEach((accountId) => after.set(accountId, true));
  return after;
}

function changedMembers(before: Roster, after: Roster, { groupId, number }: GroupChange): GroupMember[] {
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((accountId) => before.get(accountId) !== after.get(accountId))
    .map((accountId) => ({
      groupId,
      accountId,
      isAdmin: after.get(accountId) ? 1 : 0,
      removedIn: after.has(accountId) ? null : number,
    }));
}

async function change(
  { runtime, settings }: Context,
  tx: Transaction,
  next: GroupChange,
  author: string,
): Promise<void> {
  const now = Math.floor(runtime.wallNow());
  const { groupId, number, revision } = next;
  await tx.all('INSERT INTO group_heads VALUES (?, 0) ON CONFLICT DO NOTHING', groupId);
  await tx.lock('SELECT id FROM group_heads WHERE id = ?', groupId);
  const repeated = 'SELECT 1 FROM group_revisions WHERE group_id = ? AND number = ? AND revision = ?';
  if ((await tx.all(repeated, groupId, number, revision)).length > 0) return;
  if (number !== (await currentNumber(tx, groupId)) + 1) {
    throw new SealstreamError('GROUP_CONFLICT', 'The change does not follow the current revision of the group');
  }

  const before = await readRoster(tx, groupId);
  authorize(before, next, author);
  const after = apply(before, next);
  await charge(tx, next, before, { author, quotaBytes: settings.limits.accountGroupBytes });
  await tx.insert(groupMembers, changedMembers(before, after, next));
  await tx.all('INSERT INTO group_revisions VALUES (?, ?, ?, ?, ?)', groupId, number, now, revision.length, revision);
  await tx.all('UPDATE group_heads SET number = ? WHERE id = ?', number, groupId);
}

export function groupChangeRoute(context: Context): Handlers<'changeGroup'> {
  return {
    async changeGroup(next, { caller }) {
      checkProportion(next);
      await context.storage.write((tx) => change(context, tx, next, caller.accountId));
      return {};
    },
  };
}
