import { SealstreamError } from '../../core/errors.js';
import { RecentMap } from '../../core/recent-map.js';
import type { GroupEndorsements, GroupHistory } from '../../wire/groups.js';
import { GROUP_MEMBERS, PAGE_BYTES } from '../../wire/limits.js';
import { endorse, endorsementExpiry } from '../auth/group-tokens.js';
import { toBase64 } from '../bytes.js';
import type { Context } from '../context.js';
import type { Reader } from '../storage/port.js';
import { type GroupMember, groupMembers } from '../storage/tables.js';
import { notAMember, readRoster } from './group-changes.js';
import type { Handlers } from './handlers.js';

const REVISIONS_PER_PAGE = 100;
/** Leaves room for the JSON around the revisions. */
const REVISION_BYTES_PER_PAGE = PAGE_BYTES - 16 * 1024;
const CACHED_ENDORSEMENTS = 256;

/** Enough that one of them is likely to be online soon. */
const MEMBERS_TO_GREET = 20;
const MEMBERS_WITHOUT_OTHER_ADMIN = `SELECT DISTINCT id FROM (
    SELECT other.account_id AS id, ROW_NUMBER() OVER (PARTITION BY other.group_id ORDER BY other.account_id) AS place,
      MAX(other.is_admin) OVER (PARTITION BY other.group_id) AS has_admin
    FROM group_members own JOIN group_members other ON other.group_id = own.group_id AND other.account_id <> own.account_id
    WHERE own.account_id = ? AND own.is_admin = 1 AND other.removed_in IS NULL
  ) AS members WHERE has_admin = 0 AND place <= ${MEMBERS_TO_GREET} LIMIT ${GROUP_MEMBERS}`;

/** Some members of each group whose only admin is this account. After a reinstall, only they can give it the group back. */
export async function membersWithoutOtherAdmin(sql: Reader, accountId: string): Promise<string[]> {
  return (await sql.all<{ id: string }>(MEMBERS_WITHOUT_OTHER_ADMIN, accountId)).map(({ id }) => id);
}

/** A member, past or present, with the group's current number as of the same moment. */
async function membership(sql: Reader, groupId: string, accountId: string): Promise<GroupMember & { number: number }> {
  const [member] = await sql.all<GroupMember & { number: number }>(
    `SELECT ${groupMembers.selection}, number FROM group_members JOIN group_heads ON id = group_id
      WHERE group_id = ? AND account_id = ?`,
    groupId,
    accountId,
  );
  if (!member) throw new SealstreamError('UNKNOWN_GROUP', 'This account knows no such group');
  return member;
}

async function history(sql: Reader, groupId: string, after: number, last: number): Promise<GroupHistory> {
  const span = 'FROM group_revisions WHERE group_id = ? AND number > ? AND number <= ? ORDER BY number';
  const pageEnd = Math.min(last, after + REVISIONS_PER_PAGE);
  const sizes = await sql.all<{ size: number }>(`SELECT size ${span}`, groupId, after, pageEnd);
  let bytes = 0;
  const end = after + sizes.filter(({ size }) => (bytes += size) <= REVISION_BYTES_PER_PAGE).length;
  return {
    revisions: await sql.all(`SELECT revision, accepted_at AS "at" ${span}`, groupId, after, end),
    more: end < last,
    head: last,
  };
}

export function groupRoutes(context: Context): Handlers<'groupAuthority' | 'groupHistory' | 'endorseGroup'> {
  const { storage, secrets, runtime } = context;
  const issued = new RecentMap<string, Omit<GroupEndorsements, 'time'>>(CACHED_ENDORSEMENTS);
  return {
    groupAuthority: () => ({ publicParams: toBase64(secrets.groupAuthority().getPublicParams().serialize()) }),

    async groupHistory({ groupId, after }, { caller }) {
      const { removedIn, number } = await membership(storage, groupId, caller.accountId);
      return history(storage, groupId, after, removedIn ?? number);
    },

    async endorseGroup({ groupId }, { caller }) {
      const { removedIn, number } = await membership(storage, groupId, caller.accountId);
      if (removedIn !== null) throw notAMember();
      const time = Math.floor(runtime.wallNow());
      const expiresAt = endorsementExpiry(time);
      const key = `${groupId} ${number} ${expiresAt}`;
      const members = issued.get(key)?.members ?? [...(await readRoster(storage, groupId)).keys()];
      if (!members.includes(caller.accountId)) throw notAMember();
      const endorsements = issued.get(key) ?? endorse(context, groupId, members, expiresAt);
      issued.set(key, endorsements);
      return { ...endorsements, time };
    },
  };
}
