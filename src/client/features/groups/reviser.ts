import { hasCode, SealstreamError } from '../../../core/errors.js';
import { newBoxKey } from '../../../protocol/secret-box.js';
import type { GroupState } from '../../../store/groups.js';
import type { RelayCall } from '../../../transport/relay-server.js';
import type { Group } from '../../api.js';
import type { Tx } from '../../client-store.js';
import { locks } from '../../concurrency.js';
import type { Needs } from '../parts.js';
import { groupCalls } from './history.js';
import { membershipError, stallError, unknownGroup, viewOf } from './membership.js';
import { noticeQueueOf } from './notices.js';
import { type Change, NO_CHANGE, rosterChange, writeRevision } from './revision.js';
import type { GroupSync } from './sync.js';

/** How often a change is made anew on top of another admin's. */
const CONFLICT_RETRIES = 4;

export type ChangeOf = (group: GroupState, call: RelayCall) => Change | Promise<Change>;

/** Signs this device's revisions, and gets them to the Relay. */
export interface Reviser {
  readonly found: (change: Change, call: RelayCall) => Promise<Group>;
  /** `changeOf` is given the latest state, and again after each conflict. */
  readonly revise: (groupId: string, changeOf: ChangeOf, call: RelayCall) => Promise<Group>;
  readonly leave: (groupId: string, call: RelayCall) => Promise<void>;
}

const isEmpty = ({ add, remove, promote, title }: Change): boolean =>
  add.length + remove.length + promote.length === 0 && title === undefined;

/** A group that keeps any member keeps an admin. */
export function removal({ members }: GroupState, remove: readonly string[]): Change {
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

export function reviser(
  parts: Needs<'self' | 'engine' | 'store' | 'events' | 'relay' | 'outbox'>,
  groupSync: GroupSync,
): Reviser {
  const { self, engine, store, outbox } = parts;
  /** One change at a time for each group, so that our own do not conflict with each other. */
  const locked = locks();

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
      if (isEmpty(change)) return viewOf(group, self.accountId);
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

  function leaving(group: GroupState): Change {
    const us = group.members[self.accountId];
    if (!us) return NO_CHANGE;
    return us.admin ? removal(group, [self.accountId]) : { ...NO_CHANGE, remove: [self.accountId] };
  }

  const revise: Reviser['revise'] = (groupId, changeOf, call) =>
    locked([groupId], () => reviseNow(groupId, changeOf, call));
  return {
    revise,
    found: (change, call) => submit(newBoxKey(), undefined, change, call),
    async leave(groupId, call) {
      await revise(groupId, leaving, call).catch((error: unknown) => {
        if (!hasCode(error, 'GROUP_STATE_INVALID')) throw error;
        return store.write((tx) => leaveLocally(parts, tx, groupId));
      });
    },
  };
}
