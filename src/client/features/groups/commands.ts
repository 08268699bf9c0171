import { SealstreamError } from '../../../core/errors.js';
import type { GroupState } from '../../../store/groups.js';
import type { RelayCall } from '../../../transport/relay-server.js';
import { accountIdOf, accountName } from '../../../wire/account-name.js';
import { quoted } from '../../../wire/hidden-characters.js';
import { GROUP_MEMBERS } from '../../../wire/limits.js';
import type { Group, ManagedGroups } from '../../api.js';
import type { Self } from '../../core.js';
import { check, checkFields, is } from '../../input.js';
import { MAX_TITLE_LENGTH } from '../../limits.js';
import { identityBlock } from '../../outbox/routes.js';
import type { Needs } from '../parts.js';
import { isShown, membershipError, viewOf } from './membership.js';
import { type ChangeOf, removal, type Reviser } from './reviser.js';
import { type Change, NO_CHANGE } from './revision.js';

const notAMember = (name: string): SealstreamError =>
  new SealstreamError('NOT_A_MEMBER', `${quoted(name)} is not a member of the group`);

/** Names by account id, each once. */
function readAccounts(argument: string, accounts: readonly string[]): Map<string, string> {
  check(argument, accounts, is.list);
  return new Map(accounts.map(accountName).map((name) => [accountIdOf(name), name]));
}

function checkSize(size: number): void {
  if (size > GROUP_MEMBERS) throw new SealstreamError('GROUP_FULL', `A group holds up to ${GROUP_MEMBERS} accounts`);
}

function checkAdmin(group: GroupState, accountId: string): void {
  const refusal = membershipError(group, accountId);
  if (refusal) throw refusal;
  if (!group.members[accountId]?.admin) throw new SealstreamError('NOT_AN_ADMIN', 'Only an admin can change the group');
}

function checkMembers({ members }: GroupState, accounts: Map<string, string>): void {
  for (const [accountId, name] of accounts) if (!(accountId in members)) throw notAMember(name);
}

/** Version 1 of a revision cannot take a role away, so the accounts are removed and added again, under the same keys. */
function demotion(self: Self, { members }: GroupState, accountIds: readonly string[]): Change {
  const admins = Object.entries(members).filter(([, { admin }]) => admin);
  const demoted = admins.filter(([accountId]) => accountIds.includes(accountId));
  if (demoted.length === admins.length)
    throw new SealstreamError('LAST_ADMIN', 'A group keeps at least one admin. Promote another member first');
  return {
    promote: [],
    remove: demoted.map(([accountId]) => accountId),
    // Ours differs from the group's after a reinstall.
    add: demoted.map(([accountId, { account, identityKey }]) => ({
      account,
      identityKey: accountId === self.accountId ? self.identityKey : identityKey,
    })),
  };
}

/** `client.groups`. */
export function groupCommands(
  parts: Needs<'self' | 'config' | 'store' | 'events' | 'call' | 'lookups' | 'readyToSend'>,
  reviser: Reviser,
): ManagedGroups {
  const { self, store, events, lookups, readyToSend } = parts;

  /** An admin vouches for the key of each account that it adds. */
  function vouchFor(accounts: Map<string, string>, call: RelayCall): Promise<Change['add']> {
    const vouched = [...accounts].map(async ([accountId, name]) => {
      if (!store.read().contacts.get(accountId)?.identityKey)
        await lookups.claimKeys({ accountId, name, channel: 'durable' }, call);
      const block = identityBlock(parts, store.read().contacts.get(accountId));
      if (block instanceof SealstreamError) throw block;
      await block?.(call);
      return { account: name, identityKey: store.read().contacts.get(accountId)?.identityKey ?? '' };
    });
    return Promise.all(vouched);
  }

  function begin(groupId: string): RelayCall {
    check('groupId', groupId, is.string);
    readyToSend();
    return parts.call();
  }

  const revise = (groupId: string, changeOf: ChangeOf): Promise<Group> =>
    reviser.revise(groupId, changeOf, begin(groupId));

  return {
    changes$: events.groupChanged$.asObservable(),

    async create(options) {
      checkFields('group option', options, { title: is.anything, members: is.anything, admins: is.anything });
      check('title', options.title, is.text(0, MAX_TITLE_LENGTH));
      const us = [[self.accountId, self.account]] as const;
      const admins = new Map([...us, ...readAccounts('admins', options.admins ?? [])]);
      const members = new Map([...us, ...readAccounts('members', options.members), ...admins]);
      checkSize(members.size);
      readyToSend();
      const call = parts.call();
      const change = {
        title: options.title,
        add: await vouchFor(members, call),
        remove: [],
        promote: [...admins.keys()],
      };
      return reviser.found(change, call);
    },

    async get(groupId) {
      check('groupId', groupId, is.string);
      const group = await store.write(({ groups }) => groups.get(groupId));
      return group && isShown(group) ? viewOf(group, self.accountId) : undefined;
    },

    list: () =>
      store.write(({ groups }) =>
        groups
          .all()
          .filter(isShown)
          .map((group) => viewOf(group, self.accountId)),
      ),

    async addMembers(groupId, accounts) {
      const wanted = readAccounts('accounts', accounts);
      return revise(groupId, async (group, call) => {
        checkAdmin(group, self.accountId);
        checkSize(new Set([...Object.keys(group.members), ...wanted.keys()]).size);
        // A member who has reinstalled is added again, under the new key.
        const vouched = await vouchFor(wanted, call);
        return {
          ...NO_CHANGE,
          add: vouched.filter(
            ({ account, identityKey }) => group.members[accountIdOf(account)]?.identityKey !== identityKey,
          ),
        };
      });
    },

    async removeMembers(groupId, accounts) {
      const unwanted = readAccounts('accounts', accounts);
      return revise(groupId, (group) => {
        checkAdmin(group, self.accountId);
        for (const [accountId, name] of unwanted) {
          if (!(accountId in group.members || accountId in group.former)) throw notAMember(name);
        }
        return removal(
          group,
          [...unwanted.keys()].filter((accountId) => accountId in group.members),
        );
      });
    },

    async rename(groupId, title) {
      check('title', title, is.text(0, MAX_TITLE_LENGTH));
      return revise(groupId, (group) => {
        checkAdmin(group, self.accountId);
        return group.title === title ? NO_CHANGE : { ...NO_CHANGE, title };
      });
    },

    async promote(groupId, accounts) {
      const wanted = readAccounts('accounts', accounts);
      return revise(groupId, (group) => {
        checkAdmin(group, self.accountId);
        checkMembers(group, wanted);
        return { ...NO_CHANGE, promote: [...wanted.keys()].filter((accountId) => !group.members[accountId]?.admin) };
      });
    },

    async demote(groupId, accounts) {
      const wanted = readAccounts('accounts', accounts);
      return revise(groupId, (group) => {
        checkAdmin(group, self.accountId);
        checkMembers(group, wanted);
        return demotion(self, group, [...wanted.keys()]);
      });
    },

    leave: async (groupId) => reviser.leave(groupId, begin(groupId)),
  };
}
