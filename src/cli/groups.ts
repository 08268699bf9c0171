import type { Group, ManagedGroups } from '../entries/index.js';
import { catchUp, managing, type ManagingFlags, nameOf, show } from './managing.js';

type Change = 'addMembers' | 'removeMembers' | 'promote' | 'demote';

function rowOf({ groupId, title, members, admins, isMember }: Group): string[] {
  const names = members.map((name) => (admins.includes(name) ? `${name} (admin)` : name));
  return [nameOf({ groupId }), title, isMember ? names.join(', ') : '(left)'];
}

/** It takes an id with or without the `group:` that `send` needs. */
const idOf = (text: string): string => text.trim().replace(/^group:\s*/, '');

const withGroups = (
  flags: ManagingFlags,
  command: (groups: ManagedGroups) => Promise<Group | readonly Group[]>,
): Promise<void> =>
  managing(flags, async (session) => {
    await catchUp(session);
    const result = await command(session.client.groups);
    show(flags, result, [result].flat().map(rowOf));
  });

export const list = (flags: ManagingFlags): Promise<void> => withGroups(flags, (groups) => groups.list());

export const create = (title: string, members: string[], flags: ManagingFlags): Promise<void> =>
  withGroups(flags, (groups) => groups.create({ title, members }));

export const change = (how: Change, group: string, accounts: string[], flags: ManagingFlags): Promise<void> =>
  withGroups(flags, (groups) => groups[how](idOf(group), accounts));

export const rename = (group: string, title: string, flags: ManagingFlags): Promise<void> =>
  withGroups(flags, (groups) => groups.rename(idOf(group), title));

export const leave = (group: string, flags: ManagingFlags): Promise<void> =>
  withGroups(flags, async (groups) => {
    await groups.leave(idOf(group));
    return (await groups.get(idOf(group))) ?? [];
  });
