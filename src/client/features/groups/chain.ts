import type { Contact } from '../../../store/contacts.js';
import type { FormerMember, GroupState, Member } from '../../../store/groups.js';
import { accountIdOf } from '../../../wire/account-name.js';
import { GROUP_MEMBERS } from '../../../wire/limits.js';
import { MARKER_LIFETIME_MS } from '../../limits.js';
import { REVISION_VERSION, type SignedRevision } from './revision.js';

/** A revision in the place that it claims, and when the Relay says that it accepted it. */
export type DatedRevision = SignedRevision & { readonly at: number };

/** What we believe apart from the chain. */
export interface Trust {
  readonly pinOf: (
    accountId: string,
  ) => Pick<Contact, 'identityKey' | 'trusted' | 'changedKey' | 'rejectedKeys'> | undefined;
  /** Of a group that is new to us: the revision that our invitation names, which vouches for all before it. */
  readonly invitedAt?: string;
}

export interface Replay {
  readonly group: GroupState;
  readonly applied: readonly DatedRevision[];
  /** Those whose revisions would follow, but for a key that we do not know. */
  readonly doubted: readonly SignedRevision['signer'][];
  /** The next revision counts, but is of a newer version. */
  readonly needsUpgrade?: true;
}

/** A group of which no revision is known yet. */
export function blankGroup(groupId: string, key: string): GroupState {
  return { groupId, key, title: '', revision: 0, hashes: [], head: 0, members: {}, former: {}, disputes: {} };
}

function onlyLeaves({ signer, add, remove, promote, title }: SignedRevision): boolean {
  return add.length + promote.length === 0 && title === undefined && remove.join() === signer.accountId;
}

function founds(groupId: string, { version, hash, signer, add, promote }: SignedRevision): boolean {
  if (version > REVISION_VERSION) return hash === groupId;
  const isMember = add.some(
    ({ account, identityKey }) => accountIdOf(account) === signer.accountId && identityKey === signer.identityKey,
  );
  return hash === groupId && isMember && promote.includes(signer.accountId);
}

/** Every hash from which `hash` descends, and itself. */
function ancestry(revisions: readonly SignedRevision[], hash: string | undefined): Set<string | undefined> {
  const line = new Set([hash]);
  for (const revision of revisions.toReversed()) if (line.has(revision.hash)) line.add(revision.previous);
  return line;
}

/** A revision, and all that build on it. */
function lineFrom(revisions: readonly DatedRevision[]): (first: DatedRevision) => DatedRevision[] {
  const children = new Map<string | undefined, DatedRevision[]>();
  for (const revision of revisions) {
    if (!children.get(revision.previous)?.push(revision)) children.set(revision.previous, [revision]);
  }
  return (first) => {
    const line = [first];
    for (const { hash } of line) line.push(...(children.get(hash) ?? []));
    return line;
  };
}

/** Changes the maps in place, so that a long history costs no more than its changes. */
function enact(members: Map<string, Member>, former: Map<string, FormerMember>, revision: DatedRevision): void {
  const amend = (accountId: string, changes: Partial<Member>): void => {
    const member = members.get(accountId);
    if (member) members.set(accountId, { ...member, ...changes });
  };
  amend(revision.signer.accountId, { identityKey: revision.signer.identityKey });
  for (const accountId of revision.remove)
    if (members.delete(accountId)) former.set(accountId, { revision: revision.number, at: revision.at });
  for (const { account, identityKey } of revision.add) {
    const accountId = accountIdOf(account);
    members.set(accountId, { account, identityKey, admin: members.get(accountId)?.admin ?? false });
    former.delete(accountId);
  }
  for (const accountId of revision.promote) amend(accountId, { admin: true });
}

function sizeAfter(members: ReadonlyMap<string, Member>, { add, remove }: SignedRevision): number {
  const leaving = new Set(remove.filter((accountId) => members.has(accountId)));
  const added = add.map(({ account }) => accountIdOf(account));
  const joining = new Set(added.filter((accountId) => !members.has(accountId) || leaving.has(accountId)));
  return members.size - leaving.size + joining.size;
}

/**
 * Applies the revisions that follow from `start`, each signed by an admin or by a member who only leaves. Any other
 * is passed over, so that neither the Relay nor a member can change a group, or freeze it, with a forgery.
 */
export function replay(start: GroupState, revisions: readonly DatedRevision[], { pinOf, invitedAt }: Trust): Replay {
  const members = new Map(Object.entries(start.members));
  const former = new Map(Object.entries(start.former));
  const invited = ancestry(revisions, invitedAt);
  const lineOf = lineFrom(revisions);
  const applied: DatedRevision[] = [];
  let doubted: SignedRevision['signer'][] = [];
  let needsUpgrade: true | undefined;
  let lastHash = start.hashes.at(-1);

  const maySign = (revision: SignedRevision): boolean => {
    const member = members.get(revision.signer.accountId);
    return !!member && (member.admin || onlyLeaves(revision));
  };
  const isByAdmin = ({ signer }: SignedRevision): boolean => !!members.get(signer.accountId)?.admin;
  // The chain's key and the pin differ after a reinstall. Once the new key is trusted, the old one may be a thief's.
  // Until then the pin may be the Relay's invention. Leaving shows nobody anything, so it need not await trust.
  const knowsKey = (revision: SignedRevision): boolean => {
    const { accountId, identityKey } = revision.signer;
    const pin = pinOf(accountId);
    if (pin?.rejectedKeys?.includes(identityKey)) return false;
    if (onlyLeaves(revision) && [pin?.identityKey, pin?.changedKey].includes(identityKey)) return true;
    return identityKey === (pin?.trusted ? pin : members.get(accountId))?.identityKey;
  };

  for (const revision of revisions) {
    if (revision.previous !== lastHash || sizeAfter(members, revision) > GROUP_MEMBERS) continue;
    if (!(lastHash === undefined ? founds(start.groupId, revision) : maySign(revision))) continue;
    if (invitedAt !== undefined && lastHash !== invitedAt && invited.has(lastHash)) {
      if (!invited.has(revision.hash)) continue;
    } else if (lastHash !== undefined && !knowsKey(revision)) {
      // An admin who built on a revision has vouched for it.
      const vouchers = lineOf(revision).filter(isByAdmin);
      if (!vouchers.some(knowsKey)) {
        doubted.push(revision.signer, ...vouchers.map(({ signer }) => signer));
        continue;
      }
    }
    if (revision.version > REVISION_VERSION) {
      needsUpgrade = true;
      break;
    }
    enact(members, former, revision);
    applied.push(revision);
    lastHash = revision.hash;
    doubted = [];
  }

  const last = applied.at(-1);
  if (!last) return { group: start, applied, doubted, needsUpgrade };
  const group = {
    ...start,
    title: applied.findLast(({ title }) => title !== undefined)?.title ?? start.title,
    revision: last.number,
    hashes: [...start.hashes, ...applied.map(({ hash }) => hash)],
    members: Object.fromEntries(members),
    former: Object.fromEntries([...former].filter(([, { at }]) => last.at - at < MARKER_LIFETIME_MS)),
  };
  return { group, applied, doubted, needsUpgrade };
}
