import type { Group } from '../../client/api.js';
import { check, checkFields, is } from '../../client/input.js';
import { MAX_TITLE_LENGTH } from '../../client/limits.js';
import { SealstreamError } from '../../core/errors.js';
import { accountName } from '../../wire/account-name.js';
import { GROUP_MEMBERS } from '../../wire/limits.js';
import type { Script } from './script.js';
import type { ScriptedMembers } from './with-defaults.js';

function namesIn(argument: string, accounts: readonly string[]): string[] {
  check(argument, accounts, is.list);
  return accounts.map(accountName);
}

function checkAmong(members: readonly string[], names: readonly string[]): void {
  const stranger = names.find((name) => !members.includes(name));
  if (stranger !== undefined)
    throw new SealstreamError('NOT_A_MEMBER', `${JSON.stringify(stranger)} is not a member of the group`);
}

function knownGroup({ groups }: Script, groupId: string): Group {
  check('groupId', groupId, is.string);
  const group = groups.get(groupId);
  if (!group) throw new SealstreamError('UNKNOWN_GROUP', 'The test has no such group. Add it with setGroup()');
  return group;
}

export function joinedGroup(script: Script, groupId: string): Group {
  const group = knownGroup(script, groupId);
  if (!group.isMember) throw new SealstreamError('NOT_A_MEMBER', 'This account is no longer a member of the group');
  return group;
}

export function scriptedGroups(script: Script): ScriptedMembers {
  const { account, groups } = script;
  const formerMembers = new Map<string, readonly string[]>();

  function administered(groupId: string): Group {
    const group = joinedGroup(script, groupId);
    if (group.admins.includes(account)) return group;
    throw new SealstreamError('NOT_AN_ADMIN', 'Only an admin can change the group');
  }

  function withMembers(group: Group, names: readonly string[]): Group {
    const members = [...new Set(names)];
    if (members.length > GROUP_MEMBERS)
      throw new SealstreamError('GROUP_FULL', `A group holds up to ${GROUP_MEMBERS} accounts`);
    const staying = [...new Set(group.admins)].filter((admin) => members.includes(admin));
    const admins = staying.length > 0 ? staying : members.slice(0, 1);
    return script.setGroup({ ...group, members, admins, isMember: members.includes(account) });
  }

  function without(group: Group, names: readonly string[]): Group {
    const everybody = [...group.members, ...(formerMembers.get(group.groupId) ?? [])];
    checkAmong(everybody, names);
    formerMembers.set(group.groupId, everybody);
    return withMembers(
      group,
      group.members.filter((member) => !names.includes(member)),
    );
  }

  return {
    'groups.changes$': script.groupChanges$,
    'groups.create': (options) => {
      checkFields('group option', options, { title: is.anything, members: is.anything, admins: is.anything });
      check('title', options.title, is.text(0, MAX_TITLE_LENGTH));
      const admins = [account, ...namesIn('admins', options.admins ?? [])];
      const group = { groupId: `group-${groups.size + 1}`, title: options.title, members: [], admins, isMember: true };
      return withMembers(group, [...admins, ...namesIn('members', options.members)]);
    },
    'groups.get': (groupId) => (check('groupId', groupId, is.string), groups.get(groupId)),
    'groups.list': () => [...groups.values()],
    'groups.addMembers': (groupId, accounts) => {
      const [names, group] = [namesIn('accounts', accounts), administered(groupId)];
      return withMembers(group, [...group.members, ...names]);
    },
    'groups.removeMembers': (groupId, accounts) => {
      const names = namesIn('accounts', accounts);
      return without(administered(groupId), names);
    },
    'groups.rename': (groupId, title) => {
      check('title', title, is.text(0, MAX_TITLE_LENGTH));
      return script.setGroup({ ...administered(groupId), title });
    },
    'groups.promote': (groupId, accounts) => {
      const [names, group] = [namesIn('accounts', accounts), administered(groupId)];
      checkAmong(group.members, names);
      return withMembers({ ...group, admins: [...group.admins, ...names] }, group.members);
    },
    'groups.demote': (groupId, accounts) => {
      const [names, group] = [namesIn('accounts', accounts), administered(groupId)];
      checkAmong(group.members, names);
      const admins = group.admins.filter((admin) => !names.includes(admin));
      if (admins.length === 0) throw new SealstreamError('LAST_ADMIN', 'A group keeps at least one admin');
      return script.setGroup({ ...group, admins });
    },
    'groups.leave': (groupId) => {
      const group = knownGroup(script, groupId);
      if (group.isMember) without(group, [account]);
    },
  };
}
