import { hasCode, SealstreamError } from '../../core/errors.js';
import type { GroupState } from '../../store/groups.js';
import type { RelayCall, RelayCalls } from '../../transport/relay-server.js';
import { ACCOUNT_REFUSALS, type Directory } from '../contacts/directory.js';
import { trustChangedKey } from '../contacts/trust.js';
import type { GroupRef } from '../content/payload.js';
import type { Context } from '../context.js';
import { catchUp, type Fetched } from './catch-up.js';
import { blankGroup, type DatedRevision } from './chain.js';
import { disputeError, trustError, unknownGroup } from './membership.js';
import { readRevision, type SignedRevision } from './revision.js';

/** Far more than a group's history. It only keeps a hostile Relay from leading us on for ever. */
const MAX_HISTORY_CHARACTERS = 128 * 1024 * 1024;
const MAX_HISTORY_PAGES = 1000;

export function groupCalls({ relay }: Context): NonNullable<RelayCalls['groups']> {
  if (!relay.groups) throw new SealstreamError('UNSUPPORTED', 'The relay does not offer groups');
  return relay.groups;
}

function forged(): SealstreamError {
  return new SealstreamError(
    'GROUP_STATE_INVALID',
    'A revision of a group was ignored: no admin that we know signed it',
  );
}

/** Keeps our picture of groups up with their revisions on the Relay. */
export class GroupSync {
  constructor(
    private readonly context: Context,
    private readonly directory: Directory,
  ) {}

  /** Fetches and verifies what is new. With an `invitation`, the group may be one that we have not joined yet. */
  async refresh(
    groupId: string,
    call: RelayCall,
    invitation?: Pick<GroupRef, 'key' | 'hash'>,
  ): Promise<GroupState | undefined> {
    const { context } = this;
    const known = context.peek().groups.get(groupId) ?? (invitation && blankGroup(groupId, invitation.key));
    if (!known) throw unknownGroup();
    const fetched = await this.#history(known, call);

    for (const lookedUp = new Set<string>(); ;) {
      const replayed = await context.transact((tx) => catchUp(context, tx, known, fetched, invitation?.hash));
      const strangers = replayed?.doubted.filter(({ accountId }) => !lookedUp.has(accountId)) ?? [];
      if (strangers.length === 0) {
        const believed = new Set(replayed?.group.hashes);
        const news = fetched.revisions.filter(({ number, hash }) => number > known.head && believed.has(hash));
        if (news.length < fetched.head - known.head && !replayed?.group.awaitsTrustIn) context.report(forged());
        return replayed?.group;
      }
      for (const { accountId } of strangers) {
        if (!lookedUp.has(accountId)) await this.#lookUp(accountId, strangers, call);
        lookedUp.add(accountId);
      }
    }
  }

  /** Catches up with the revision that a sender's mail names. `seq` is that mail's place in our inbox. */
  async follow(ref: GroupRef, senderId: string, seq: number): Promise<GroupState | undefined> {
    const { context } = this;
    let group = context.peek().groups.get(ref.groupId);
    if (!group?.hashes.includes(ref.hash) && context.relay.groups)
      group = await this.refresh(ref.groupId, context.call(), ref);
    if (!group) return undefined;

    const isKnown = group.hashes.includes(ref.hash);
    if (!(senderId in group.members)) {
      // The revision that waits may be the one that added them, so their mail waits with it.
      const waiting = isKnown ? undefined : trustError(group);
      if (waiting) throw waiting;
      return group;
    }
    return isKnown ? this.#noteRemovals(group, ref, seq) : this.#dispute(group, senderId, ref);
  }

  async #dispute(group: GroupState, senderId: string, { hash }: GroupRef): Promise<GroupState> {
    if (senderId in group.disputes || !(this.context.self.accountId in group.members)) return group;
    const disputed = await this.#amend(group, (state) =>
      state.hashes.includes(hash) ? state : { ...state, disputes: { ...state.disputes, [senderId]: hash } },
    );
    const error = disputeError(disputed);
    if (error && !disputeError(group)) this.context.report(error);
    return disputed;
  }

  async #noteRemovals(group: GroupState, ref: GroupRef, seq: number): Promise<GroupState> {
    const newsIn = ({ former }: GroupState): GroupState['former'] =>
      Object.fromEntries(
        Object.entries(former)
          .filter(([, left]) => left.revision <= ref.revision && seq < (left.heardAtSeq ?? Infinity))
          .map(([accountId, left]) => [accountId, { ...left, heardAtSeq: seq }]),
      );
    if (Object.keys(newsIn(group)).length === 0) return group;
    return this.#amend(group, (state) => ({ ...state, former: { ...state.former, ...newsIn(state) } }));
  }

  #amend(group: GroupState, change: (latest: GroupState) => GroupState): Promise<GroupState> {
    return this.context.transact(({ groups }) => {
      const amended = change(groups.get(group.groupId) ?? group);
      groups.set(group.groupId, amended);
      return amended;
    });
  }

  async #history({ groupId, key, revision: after }: GroupState, call: RelayCall): Promise<Fetched> {
    const revisions: DatedRevision[] = [];
    let head = after;
    try {
      for (let size = 0, pages = 0; size < MAX_HISTORY_CHARACTERS && pages < MAX_HISTORY_PAGES; pages++) {
        const page = await groupCalls(this.context).history(groupId, head, call);
        for (const { revision: box, at } of page.revisions) {
          const revision = readRevision(key, box);
          head++;
          size += box.length;
          if (revision?.number === head) revisions.push({ ...revision, at });
        }
        if (!page.more || page.revisions.length === 0) break;
      }
    } catch (error) {
      if (!hasCode(error, 'UNKNOWN_GROUP', 'NOT_A_MEMBER')) throw error;
    }
    return { revisions, head };
  }

  /** Tells a signer who has reinstalled from a forger. */
  async #lookUp(accountId: string, signers: readonly SignedRevision['signer'][], call: RelayCall): Promise<void> {
    const { context } = this;
    await this.directory({ accountId, channel: 'durable', deviceIds: [] }, call).catch((error: unknown) => {
      if (!hasCode(error, ...ACCOUNT_REFUSALS)) throw error;
    });
    const changedKey = context.peek().contacts.get(accountId)?.changedKey;
    const hasSigned = signers.some(({ identityKey }) => identityKey === changedKey);
    if (changedKey && hasSigned && context.config.identityPolicy === 'trust-and-report')
      await trustChangedKey(context, accountId, changedKey, call);
  }
}
