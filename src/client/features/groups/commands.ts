import { hasCode, SealstreamError } from '../../../core/errors.js';
import { newBoxKey } from '../../../protocol/secret-box.js';
import type { GroupState } from '../../../store/groups.js';
import type { RelayCall } from '../../../transport/relay-server.js';
import { accountIdOf, accountName } from '../../../wire/account-name.js';
import { quoted } from '../../../wire/hidden-characters.js';
import { GROUP_MEMBERS } from '../../../wire/limits.js';
import type { Group, Groups } from '../../api.js';
import type { Tx } from '../../client-store.js';
import { locks } from '../../concurrency.js';
import { check, checkFields, is } from '../../input.js';
import { MAX_TITLE_LENGTH } from '../../limits.js';
import { identityBlock } from '../../outbox/routes.js';
import type { Needs } from '../parts.js';
import { groupCalls } from './history.js';
import { membershipError, stallError, unknownGroup, viewOf } from './membership.js';
import { noticeQueueOf } from './notices.js';
import { type Change, NO_CHANGE, rosterChange, writeRevision } from './revision.js';
import type { GroupSync } from './sync.js';

/** How often a change is made anew on top of another admin's. */
const CONFLICT_RETRIES = 4;

type ChangeOf = (group: GroupState, call: RelayCall) => Change | Promise<Change>;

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
  if (!group.members[accountId]?.admin)
    throw new SealstreamError('NOT_AN_ADMIN', 'Only an admin can change who belongs to the group');
}

/** A group that keeps any member keeps an admin. */
function removal({ members }: GroupState, remove: readonly string[]): Change {
  const staying = Object.entries(members).filter(([accountId]) => !remove.includes(accountId));
  const heir = staying.some(([, { admin }]) => admin) ? undefined : staying[0];
  return { add: [], remove, promote: heir ? [heir[0]] : [] };
}

/** For a group that the Relay cannot change for us. The real revision is tried again hourly. */
function leaveLocally({ self, events }: Needs<'self' | 'events'>, tx: Tx, groupId: string): void {
  const group = tx.groups.get(groupId);
  if (!group || membershipError(group, self.accountId)) return;
  const left = { ...group, leftLocally: true } as const;
  tx.groups.set(groupId, left);
  tx.afterCommit(() => events.groupChanged$.next(viewOf(left, self.accountId)));
}

/** `client.groups`. */
export function groupCommands(
  parts: Needs<
    'self' | 'config' | 'engine' | 'store' | 'events' | 'relay' | 'call' | 'lookups' | 'outbox' | 'readyToSend'
  >,
  groupSync: GroupSync,
): Groups {
  const { self, engine, store, events, lookups, outbox, readyToSend } = parts;
  /** One change at a time for each group, so that our own do not conflict with each other. */
  const locked = locks();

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

  /** We apply our own revision as any other, from the Relay. That is what queues the notices. */
  async function submit(key: string, base: GroupState | undefined, change: Change, call: RelayCall): Promise<Group> {
    const number = (base?.head ?? 0) + 1;
    const { box, hash } = writeRevision(engine, self, key, { ...change, number, previous: base?.hashes.at(-1) });
    const groupId = base?.groupId ?? hash;
    await groupCalls(parts).change({ groupId, number, revision: box, ...rosterChange(change) }, call);
    const group = await groupSync.refresh(groupId, call, { key, hash });
    if (!group?.hashes.includes(hash))
      throw new SealstreamError('GROUP_STATE_INVALID', 'The Relay accepted the change, but does not serve it');
    await outbox.tried(noticeQueueOf(groupId));
    return viewOf(group, self.accountId);
  }

  async function reviseNow(groupId: string, changeOf: ChangeOf, call: RelayCall): Promise<Group> {
    for (let conflicts = 0; ; conflicts++) {
      const group = await groupSync.refresh(groupId, call);
      if (!group) throw unknownGroup();
      const change = await changeOf(group, call);
      if (change.add.length + change.remove.length === 0) return viewOf(group, self.accountId);
      // To build on the revision before would split us from the members who have followed the next.
      const stall = stallError(group);
      if (stall) throw stall;
      try {
        return await submit(group.key, group, change, call);
      } catch (error) {
        if (!hasCode(error, 'GROUP_CONFLICT') || conflicts === CONFLICT_RETRIES) throw error;
      }
    }
  }

  function revise(groupId: string, changeOf: ChangeOf): Promise<Group> {
    check('groupId', groupId, is.string);
    readyToSend();
    const call = parts.call();
    return locked([groupId], () => reviseNow(groupId, changeOf, call));
  }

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
      return submit(newBoxKey(), undefined, change, call);
    },

    async get(groupId) {
      check('groupId', groupId, is.string);
      const group = await store.write(({ groups }) => groups.get(groupId));
      return group && viewOf(group, self.accountId);
    },

    list: () => store.write(({ groups }) => groups.all().map((group) => viewOf(group, self.accountId))),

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
          if (!(accountId in group.members || accountId in group.former))
            throw new SealstreamError('NOT_A_MEMBER', `${quoted(name)} is not a member of the group`);
        }
        return removal(
          group,
          [...unwanted.keys()].filter((accountId) => accountId in group.members),
        );
      });
    },

    async leave(groupId) {
      await revise(groupId, (group) => {
        const us = group.members[self.accountId];
        if (!us) return NO_CHANGE;
        return us.admin ? removal(group, [self.accountId]) : { ...NO_CHANGE, remove: [self.accountId] };
      }).catch((error: unknown) => {
        if (!hasCode(error, 'GROUP_STATE_INVALID')) throw error;
        return store.write((tx) => leaveLocally(parts, tx, groupId));
      });
    },
  };
}
