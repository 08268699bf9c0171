import * as t from 'io-ts';
import type { Engine } from '../../../engine/engine.js';
import { digest } from '../../../protocol/ids.js';
import { isPublicKey, sign, verify } from '../../../protocol/keys.js';
import { lockBox, newBoxKey, unlockBox } from '../../../protocol/secret-box.js';
import { accountIdOf, isAccountName } from '../../../wire/account-name.js';
import { checked, integer, list, parseJson, shape, text } from '../../../wire/codec.js';
import { type GroupChange, groupId } from '../../../wire/groups.js';
import { accountId, signature } from '../../../wire/keys.js';
import { GROUP_MEMBERS } from '../../../wire/limits.js';
import { deviceId } from '../../../wire/mailbox.js';
import type { Self } from '../../core.js';
import { MAX_TITLE_LENGTH } from '../../limits.js';

const identityKey = t.string;
const accountIds = list(accountId, 0, GROUP_MEMBERS);

export const REVISION_VERSION = 1;

/**
 * Every version keeps this header, and the box, signature and hash around it, so that an older release can tell a
 * newer revision from a forgery. `previous` is the hash of the last revision that verified.
 */
const header = shape(
  { version: integer(1), number: integer(1), signer: t.type({ accountId, deviceId, identityKey }) },
  { previous: groupId },
);

const changes = shape(
  {
    /** Keeps the Relay from confirming a guess at a revision by its hash, and makes each group's id its own. */
    salt: text(1, 64),
    add: list(t.type({ account: checked<string>('name', isAccountName), identityKey }), 0, GROUP_MEMBERS),
    remove: accountIds,
    promote: accountIds,
  },
  /** The first revision has the title, and so has each that renames the group. */
  { title: text(0, MAX_TITLE_LENGTH) },
);

const signed = t.type({ body: t.string, signature });

export type Revision = t.TypeOf<typeof header> & t.TypeOf<typeof changes>;
export type Change = Pick<Revision, 'add' | 'remove' | 'promote' | 'title'>;

/** A revision whose signature holds under the key that it names. Whether that key counts is for the chain to say. */
export interface SignedRevision extends Revision {
  /** The first revision's hash is the group's id. */
  readonly hash: string;
}

export const NO_CHANGE: Change = { add: [], remove: [], promote: [] };

/** What the Relay is told of a change. */
export function rosterChange({ add, remove, promote }: Change): Pick<GroupChange, 'added' | 'removed' | 'promoted'> {
  return { added: add.map(({ account }) => accountIdOf(account)), removed: remove, promoted: promote };
}

const PURPOSE = 'sealstream group revision v1\n';

export function writeRevision(
  engine: Engine,
  self: Self,
  key: string,
  change: Change & Pick<Revision, 'number' | 'previous'>,
): { box: string; hash: string } {
  const signer = { accountId: self.accountId, deviceId: self.deviceId, identityKey: self.identityKey };
  const body = JSON.stringify({ version: REVISION_VERSION, salt: newBoxKey(), signer, ...change } satisfies Revision);
  const box = lockBox(
    engine,
    key,
    PURPOSE,
    JSON.stringify({ body, signature: sign(engine, self.identityPrivateKey, PURPOSE + body) }),
  );
  return { box, hash: digest(body) };
}

/** Of a newer version, only the header is read. */
export function readRevision(engine: Engine, key: string, box: string): SignedRevision | undefined {
  const opened = parseJson(unlockBox(engine, key, PURPOSE, box) ?? '');
  if (!signed.is(opened)) return undefined;
  const body = parseJson(opened.body);
  if (!header.is(body) || !verify(engine, body.signer.identityKey, PURPOSE + opened.body, opened.signature))
    return undefined;
  const hash = digest(opened.body);
  if (body.version === REVISION_VERSION) {
    const isWellFormed = changes.is(body) && body.add.every((member) => isPublicKey(engine, member.identityKey));
    return isWellFormed ? { ...body, hash } : undefined;
  }
  const { version, number, previous, signer } = body;
  return { version, number, previous, signer, hash, salt: '', add: [], remove: [], promote: [] };
}
