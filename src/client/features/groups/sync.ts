import { merge } from 'rxjs';
import { hasCode, SealstreamError } from '../../../core/errors.js';
import { RecentMap } from '../../../core/recent-map.js';
import type { GroupRef } from '../../../protocol/content.js';
import type { GroupState } from '../../../store/groups.js';
import type { RelayCall } from '../../../transport/relay-server.js';
import { isFromBlocked } from '../../inbox/blocked.js';
import type { Work } from '../../inbox/work.js';
import { noteChangedKey } from '../../pins.js';
import { ACCOUNT_REFUSALS } from '../contacts/directory.js';
import type { Needs } from '../parts.js';
import { catchUp, type Invitation } from './catch-up.js';
import { blankGroup, type Replay } from './chain.js';
import { type Fetched, fetchHistory, hasGrown } from './history.js';
import { disputeError, mayWriteTo, stallError, unknownGroup } from './membership.js';
import { alertAdmins, giveBack, relayIsBehind } from './restore.js';
import type { SignedRevision } from './revision.js';

const REMEMBERED_GROUPS = 1000;

function forged(): SealstreamError {
  return new SealstreamError(
    'GROUP_STATE_INVALID',
    'A revision of a group was ignored: no admin that we know signed it',
  );
}

/** Keeps our picture of groups up with their revisions on the Relay. */
export class GroupSync {
  /** Groups whose history was judged under the present pins, and whether a later revision could change the verdict. */
  readonly #judged = new RecentMap<string, 'final' | 'in doubt'>(REMEMBERED_GROUPS);
  /** By sender and group: invitations that led nowhere, and how far the history went. */
  readonly #failed = new RecentMap<string, { head: number; error?: SealstreamError }>(REMEMBERED_GROUPS);

  /** By group: the revisions that the Relay lacked when we told the admins. */
  readonly #alerted = new RecentMap<string, string>(REMEMBERED_GROUPS);

  constructor(
    private readonly deps: Needs<
      'self' | 'config' | 'engine' | 'store' | 'events' | 'relay' | 'call' | 'report' | 'lookups'
    >,
  ) {
    merge(deps.events.identityChanged$, deps.events.identityDecided$).subscribe(() => this.#judged.clear());
  }

  /** Fetches and verifies what is new. With an `invitation` from this account, the group may be one that we have not joined yet. */
  async refresh(
    groupId: string,
    call: RelayCall,
    invitation?: Pick<GroupRef, 'key' | 'hash'>,
  ): Promise<GroupState | undefined> {
    const known = this.deps.store.read().groups.get(groupId) ?? (invitation && blankGroup(groupId, invitation.key));
    if (!known) throw unknownGroup();
    const judged = this.#judged.get(groupId);
    if (judged === 'in doubt' && !(await hasGrown(this.deps, known, known.head, call))) return known;
    const fetched = await fetchHistory(this.deps, known, judged === 'final' ? known.head : known.revision, call);
    const { relayHead = Infinity } = fetched;
    if (relayHead < known.head && this.deps.self.accountId in known.members)
      return this.#restore(known, relayHead, call);
    const outcome = await this.#judge(known, fetched, call, invitation && { hash: invitation.hash, isOwn: true });
    if (outcome instanceof SealstreamError) throw outcome;
    return outcome;
  }

  /** Catches up with the revision that a sender's mail names. `seq` is that mail's place in our inbox. */
  async follow(ref: GroupRef, senderId: string, seq: number): Promise<GroupState | undefined> {
    const { deps } = this;
    let group = deps.store.read().groups.get(ref.groupId);
    if (!group?.hashes.includes(ref.hash) && deps.relay.groups)
      group = await (group ? this.refreshIfAble(group) : this.#join(ref, senderId));
    if (!group || group.declined) return group;

    const isKnown = group.hashes.includes(ref.hash);
    if (!(senderId in group.members)) {
      // The revision that waits may be the one that added them, so their mail waits with it.
      const waiting = isKnown ? undefined : stallError(group);
      if (waiting) throw waiting;
      return group;
    }
    return isKnown ? this.#noteRemovals(group, ref, seq) : this.#dispute(group, senderId, ref);
  }

  /** Whether a message or an update for a group counts. One from somebody who is no member is reported. */
  async accepts(ref: GroupRef, work: Work): Promise<boolean> {
    const {
      seq,
      arrival: { id, sender, enqueuedAt },
    } = work;
    const group = await this.follow(ref, sender.accountId, seq);
    // A block may have come while we waited for the Relay.
    if (group?.declined || isFromBlocked(this.deps, this.deps.store.read(), sender.accountId, work)) return false;
    if (group && mayWriteTo(group, sender.accountId, { seq, enqueuedAt })) return !group.leftLocally;
    const message = 'A group message was refused: its sender is not a member';
    this.deps.report(new SealstreamError('NOT_A_MEMBER', message, { messageId: id }));
    return false;
  }

  /** Mail does not wait for a restored Relay to get its revisions back. */
  refreshIfAble(group: GroupState): Promise<GroupState | undefined> {
    return this.refresh(group.groupId, this.deps.call()).catch((error: unknown) => {
      if (!hasCode(error, 'GROUP_STATE_INVALID')) throw error;
      return group;
    });
  }

  /** The Relay has fewer revisions than we have seen. We never roll back. */
  async #restore(group: GroupState, relayHead: number, call: RelayCall): Promise<GroupState> {
    const { deps } = this;
    if (await giveBack(deps, group, relayHead, call)) return group;
    const gap = `${relayHead} ${group.head}`;
    if (this.#alerted.get(group.groupId) !== gap) await deps.store.write((tx) => alertAdmins(deps, tx, group));
    this.#alerted.set(group.groupId, gap);
    throw relayIsBehind();
  }

  async #join(ref: GroupRef, senderId: string): Promise<GroupState | undefined> {
    const call = this.deps.call();
    const key = `${senderId} ${ref.groupId}`;
    const failed = this.#failed.get(key);
    if (failed && !(await hasGrown(this.deps, ref, failed.head, call))) {
      if (failed.error) throw failed.error;
      return undefined;
    }
    const fetched = await fetchHistory(this.deps, ref, 0, call);
    const invitation = { hash: ref.hash, isOwn: senderId === this.deps.self.accountId };
    const outcome = await this.#judge(blankGroup(ref.groupId, ref.key), fetched, call, invitation);
    if (outcome && !(outcome instanceof SealstreamError)) return outcome;
    this.#failed.set(key, { head: fetched.head, error: outcome });
    if (outcome) throw outcome;
    return undefined;
  }

  async #judge(
    known: GroupState,
    fetched: Fetched,
    call: RelayCall,
    invitation?: Invitation,
  ): Promise<GroupState | SealstreamError | undefined> {
    const { deps } = this;
    for (const lookedUp = new Set<string>(); ;) {
      const replayed = await deps.store.write((tx) => catchUp(deps, tx, known, fetched, invitation));
      if (!replayed || replayed instanceof SealstreamError) return replayed;
      const strangers = replayed.doubted.filter(({ accountId }) => !lookedUp.has(accountId));
      if (strangers.length === 0) return this.#conclude(known, fetched, replayed);
      for (const { accountId } of strangers) {
        if (!lookedUp.has(accountId)) await this.#lookUp(accountId, strangers, call);
        lookedUp.add(accountId);
      }
    }
  }

  #conclude(known: GroupState, { revisions, head }: Fetched, { group, doubted }: Replay): GroupState {
    const believed = new Set(group.hashes);
    const news = revisions.filter(({ number, hash }) => number > known.head && believed.has(hash));
    if (news.length < head - known.head && !stallError(group)) this.deps.report(forged());
    // A history that came short has not been judged.
    if (head >= group.head)
      this.#judged.set(group.groupId, doubted.length > 0 || group.needsUpgrade ? 'in doubt' : 'final');
    return group;
  }

  async #dispute(group: GroupState, senderId: string, { hash }: GroupRef): Promise<GroupState> {
    if (senderId in group.disputes || !(this.deps.self.accountId in group.members)) return group;
    const disputed = await this.#amend(group, (state) =>
      state.hashes.includes(hash) ? state : { ...state, disputes: { ...state.disputes, [senderId]: hash } },
    );
    const error = disputeError(disputed);
    if (error && !disputeError(group)) this.deps.report(error);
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
    return this.deps.store.write(({ groups }) => {
      const amended = change(groups.get(group.groupId) ?? group);
      groups.set(group.groupId, amended);
      return amended;
    });
  }

  /** Tells a signer who has reinstalled from a forger. */
  async #lookUp(accountId: string, signers: readonly SignedRevision['signer'][], call: RelayCall): Promise<void> {
    const { deps } = this;
    await deps.lookups.claimKeys({ accountId, channel: 'durable', deviceIds: [] }, call).catch((error: unknown) => {
      if (!hasCode(error, ...ACCOUNT_REFUSALS)) throw error;
    });
    const hasSigned = (key: string): boolean =>
      signers.some((signer) => signer.accountId === accountId && signer.identityKey === key);
    const changedKey = await deps.store.write((tx) => {
      const pin = tx.contacts.get(accountId);
      // A key that was only taken on first use does not replace the one that an admin vouched for, unless it is trusted.
      const isOnlyAssumed = pin && !pin.trusted && !pin.changedKey && !pin.rejectedKeys?.includes(pin.identityKey);
      if (isOnlyAssumed && hasSigned(pin.identityKey)) noteChangedKey(deps, tx, pin, pin.identityKey);
      return tx.contacts.get(accountId)?.changedKey;
    });
    if (changedKey && hasSigned(changedKey) && deps.config.identityPolicy === 'trust-and-report')
      await deps.lookups.trustKey(accountId, changedKey, call);
  }
}
