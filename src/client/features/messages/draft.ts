import type { Bytes } from '../../../core/bytes.js';
import { invalidArgument, SealstreamError } from '../../../core/errors.js';
import type { Pointer } from '../../../protocol/attachments.js';
import { encodeBody, type EncodedBody } from '../../../protocol/body.js';
import { writePayload } from '../../../protocol/content.js';
import { conversationKey, newClientMessageId, tagOf } from '../../../protocol/ids.js';
import { MAX_BODY_BYTES, MAX_CONTENT_TYPE_LENGTH, MAX_ID_LENGTH } from '../../../protocol/limits.js';
import type { GroupState } from '../../../store/groups.js';
import type { Send } from '../../../store/sends.js';
import { accountIdOf, accountName } from '../../../wire/account-name.js';
import type { PresenceSecret } from '../../../wire/presence.js';
import type { Body, Recipient, SendOptions } from '../../api.js';
import type { Self } from '../../core.js';
import { check, checkFields, type FieldRules, is } from '../../input.js';
import { checkAttachments } from '../attachments/input.js';
import { refOf } from '../groups/membership.js';

/** A send as the app asked for it, checked. */
export interface Draft extends SendOptions {
  readonly to: Send['to'];
  readonly clientMessageId: string;
  readonly body: EncodedBody;
  readonly sentAt: number;
  /** Its `attachments`, once they are encrypted. */
  readonly pointers?: readonly Pointer[];
}

const SEND_OPTIONS: FieldRules<SendOptions> = {
  clientMessageId: is.text(1, MAX_ID_LENGTH),
  contentType: is.text(0, MAX_CONTENT_TYPE_LENGTH),
  ephemeral: is.boolean,
  requestReceipt: is.boolean,
  deliverWithinMs: is.integerUpTo(Number.MAX_SAFE_INTEGER),
  attachments: is.list,
  replyTo: is.text(1, MAX_ID_LENGTH),
  expiresInMs: is.integerUpTo(Number.MAX_SAFE_INTEGER),
};

export function readRecipient(to: Recipient): Send['to'] {
  if (typeof to === 'string') {
    const account = accountName(to);
    return { account, accountId: accountIdOf(account) };
  }
  if (typeof to !== 'object' || to === null) throw invalidArgument('A recipient is an account name, or { groupId }');
  check('groupId', to.groupId, is.string);
  return { groupId: to.groupId };
}

export function readBody(body: Body): EncodedBody {
  if (typeof body !== 'string' && !(body instanceof Uint8Array))
    throw invalidArgument('A body is a string or a Uint8Array');
  const encoded = body.length <= MAX_BODY_BYTES ? encodeBody(body) : undefined;
  if (encoded && encoded.bytes.length <= MAX_BODY_BYTES) return encoded;
  const size = encoded?.bytes.length ?? `at least ${body.length}`;
  throw new SealstreamError('MESSAGE_TOO_LARGE', `The body has ${size} bytes, and the limit is ${MAX_BODY_BYTES}`);
}

/** The id that a send will have, for an error to name even when the rest is refused. */
export function clientMessageIdOf(options: SendOptions | undefined, now: number): string {
  return typeof options?.clientMessageId === 'string' ? options.clientMessageId : newClientMessageId(now);
}

export function readDraft(
  clientMessageId: string,
  sentAt: number,
  to: Recipient,
  body: Body,
  options: SendOptions = {},
): Draft {
  checkFields('send option', options, SEND_OPTIONS);
  const { contentType, ephemeral, requestReceipt, deliverWithinMs, replyTo, expiresInMs } = options;
  const attachments = options.attachments?.length ? [...options.attachments] : undefined;
  if (attachments) checkAttachments(attachments, ephemeral);
  return {
    attachments,
    contentType,
    deliverWithinMs,
    ephemeral,
    requestReceipt,
    replyTo,
    expiresInMs,
    body: readBody(body),
    to: readRecipient(to),
    clientMessageId,
    sentAt,
  };
}

/** The outbox queue of a recipient. */
export const queueOf = (to: Send['to']): string => conversationKey(to);

/** Before a recipient's queue, it names the queue in which their messages wait for uploads. */
export const UPLOADS = 'uploads:';

export function writeDraft(
  self: Self,
  draft: Draft,
  group: GroupState | undefined,
  presence?: PresenceSecret,
): { tag: string; payload: Bytes } {
  const { to, clientMessageId, sentAt, contentType, replyTo, expiresInMs, pointers: attachments } = draft;
  const { encoding, bytes } = draft.body;
  const target = 'groupId' in to ? to.groupId : to.accountId;
  // A plain send must keep the tag that version 0.1 gave it.
  const files = attachments?.map(({ size, digest }) => [size, digest]);
  const extras = files || replyTo || expiresInMs ? [{ files, replyTo, expiresInMs }] : [];
  const tag = tagOf(self.tagSecret, JSON.stringify([clientMessageId, target, encoding, ...extras]), bytes);
  const wantsReceipt = draft.requestReceipt !== false && !draft.ephemeral;
  const address = 'account' in to ? { to: to.account } : { group: group && refOf(group) };
  const fields = {
    clientMessageId,
    tag,
    sentAt,
    encoding,
    wantsReceipt,
    contentType,
    attachments,
    replyTo,
    expiresInMs,
    presence,
    ...address,
  };
  return { tag, payload: writePayload({ kind: 'message', from: self.account, ...fields }, bytes) };
}
