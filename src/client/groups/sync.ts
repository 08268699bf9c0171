import { hasCode, SealstreamError } from '../../core/errors.js';
import type { GroupState } from '../../store/groups.js';
import type { RelayCall, RelayCalls } from '../../transport/relay-server.js';
import type { GroupHistory } from '../../wire/groups.js';
import type { Directory } from '../contacts/directory.js';
import { trustChangedKey } from '../contacts/trust.js';
import type { GroupRef } from '../content/payload.js';
import type { Context, Tx } from '../context.js';
import { catchUp } from './catch-up.js';
import { blankGroup } from './chain.js';
import { unknownGroup } from './membership.js';
import type { SignedRevision } from './revision.js';

/** Far more than a group's history. It only keeps a hostile Relay from leading us on for ever. */
const MAX_HISTORY_CHARACTERS = 128 * 1024 * 1024;
const MAX_HISTORY_PAGES = 1000;

export function groupCalls({ relay }: Context): NonNullable<RelayCalls['groups']> {
  if (!relay.groups) throw new SealstreamError('UNSUPPORTED', 'The relay does not offer groups');
  return relay.groups;
}

export function disputed(): SealstreamError {
  const message =
    'A member knows a revision of the group that we cannot verify. Sending waits until we can, or they are removed';
  return new SealstreamError('GROUP_STATE_INVALID', message, { retryable: true });
}

function amend(tx: Tx, groupId: string, change: (group: GroupState) => GroupState): GroupState | undefined {
  const group = tx.groups.get(groupId);
  const amended = group && change(group);
  if (amended) tx.groups.set(groupId, amended);
  return amended;
}

/** Keeps our picture of groups up with their revisions on the Relay. */
export class GroupSync {
  constructor(
    private readonly context: Context,
    private readonly directory: Directory,
  ) {}

  /** Fetches and verifies what is new. With `key`, the group may be one that we have not joined yet. */
  async refresh(groupId: string, call: RelayCall, key?: string): Promise<GroupState | undefined> {
    const { context } = this;
    const known = context.peek().groups.get(groupId);
    const blank = blankGroup(groupId, known?.key ?? key ?? '');
    if (!blank.key) throw unknownGroup();
    const after = known?.revision ?? 0;
    const entries = await this.#history(groupId, after, call);
    const { group, doubted } = await context.transact((tx) => catchUp(context, tx, blank, after, entries));
    if (!doubted || !(await this.#isNewIdentity(doubted, call))) return group;

    const { signer, hash } = doubted;
    if (context.config.identityPolicy === 'block') {
      return context.transact((tx) =>
        amend(tx, groupId, (state) => ({ ...state, dispute: { accountId: signer.accountId, hash } })),
      );
    }
    await trustChangedKey(context, signer.accountId, signer.identityKey, call);
    return (await context.transact((tx) => catchUp(context, tx, blank, after, entries))).group;
  }

  /** Catches up with the revision that a sender's mail names. `seq` is that mail's place in our inbox. */
  async follow(ref: GroupRef, senderId: string, seq: number): Promise<GroupState | undefined> {
    const { context } = this;
    let group = context.peek().groups.get(ref.groupId);
    if (!group?.hashes.includes(ref.hash) && context.relay.groups)
      group = await this.refresh(ref.groupId, context.call(), ref.key);
    if (!group || !(senderId in group.members)) return group;

    if (!group.hashes.includes(ref.hash)) {
      if (group.dispute || !(context.self.accountId in group.members)) return group;
      context.report(disputed());
      return context.transact((tx) =>
        amend(tx, ref.groupId, (state) => ({ ...state, dispute: { accountId: senderId, hash: ref.hash } })),
      );
    }
    const news = Object.entries(group.former).filter(
      ([, left]) => left.revision <= ref.revision && seq < (left.heardAtSeq ?? Infinity),
    );
    if (news.length === 0) return group;
    const heard = Object.fromEntries(news.map(([accountId, left]) => [accountId, { ...left, heardAtSeq: seq }]));
    return context.transact((tx) =>
      amend(tx, ref.groupId, (state) => ({ ...state, former: { ...state.former, ...heard } })),
    );
  }

  async #history(groupId: string, after: number, call: RelayCall): Promise<GroupHistory['revisions']> {
    const entries: GroupHistory['revisions'][number][] = [];
    try {
      for (let size = 0, pages = 0; size < MAX_HISTORY_CHARACTERS && pages < MAX_HISTORY_PAGES; pages++) {
        const { revisions, more } = await groupCalls(this.context).history(groupId, after + entries.length, call);
        entries.push(...revisions);
        size += revisions.reduce((sum, { revision }) => sum + revision.length, 0);
        if (!more || revisions.length === 0) break;
      }
    } catch (error) {
      if (!hasCode(error, 'UNKNOWN_GROUP', 'NOT_A_MEMBER')) throw error;
    }
    return entries;
  }

  /** Tells an admin who has reinstalled from a forger. */
  async #isNewIdentity({ signer: { accountId, identityKey } }: SignedRevision, call: RelayCall): Promise<boolean> {
    await this.directory({ accountId, channel: 'durable', deviceIds: [] }, call).catch((error: unknown) => {
      if (!hasCode(error, 'UNKNOWN_ACCOUNT', 'INVALID_PREKEYS')) throw error;
    });
    return this.context.peek().contacts.get(accountId)?.changedKey === identityKey;
  }
}
