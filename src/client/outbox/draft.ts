import { invalidArgument, SealstreamError } from '../../core/errors.js';
import type { Bytes } from '../../crypto/bytes.js';
import { newClientMessageId, tagOf } from '../../crypto/labels.js';
import type { GroupState } from '../../store/groups.js';
import type { Send } from '../../store/sends.js';
import { accountIdOf, accountName } from '../../wire/account-name.js';
import type { Body, Recipient, SendOptions } from '../api.js';
import { encodeBody, encodingOf, type MessageContent, writePayload } from '../content/payload.js';
import type { Context } from '../context.js';
import { refOf } from '../groups/membership.js';
import { check, checkFields, type FieldRules, is } from '../input.js';
import { MAX_BODY_BYTES, MAX_CONTENT_TYPE_LENGTH, MAX_ID_LENGTH } from '../limits.js';

/** A send as the app asked for it, checked. */
export interface Draft extends SendOptions {
  readonly to: Send['to'];
  readonly clientMessageId: string;
  readonly body: Body;
  readonly encoding: MessageContent['encoding'];
  readonly size: number;
  readonly sentAt: number;
}

const SEND_OPTIONS: FieldRules<SendOptions> = {
  clientMessageId: is.text(1, MAX_ID_LENGTH),
  contentType: is.text(0, MAX_CONTENT_TYPE_LENGTH),
  ephemeral: is.boolean,
  requestReceipt: is.boolean,
};

function readRecipient(to: Recipient): Send['to'] {
  if (typeof to === 'string') {
    const account = accountName(to);
    return { account, accountId: accountIdOf(account) };
  }
  if (typeof to !== 'object' || to === null) throw invalidArgument('A recipient is an account name, or { groupId }');
  check('groupId', to.groupId, is.string);
  return { groupId: to.groupId };
}

/** The id that a send will have, for an error to name even when the rest is refused. */
export function clientMessageIdOf({ runtime }: Context, options: SendOptions | undefined): string {
  return typeof options?.clientMessageId === 'string' ? options.clientMessageId : newClientMessageId(runtime.wallNow());
}

export function readDraft(
  context: Context,
  clientMessageId: string,
  to: Recipient,
  body: Body,
  options: SendOptions = {},
): Draft {
  checkFields('send option', options, SEND_OPTIONS);
  if (typeof body !== 'string' && !(body instanceof Uint8Array))
    throw invalidArgument('A body is a string or a Uint8Array');
  const encoding = encodingOf(body);
  const size = typeof body === 'string' ? Buffer.byteLength(body, encoding as BufferEncoding) : body.length;
  if (size > MAX_BODY_BYTES)
    throw new SealstreamError('MESSAGE_TOO_LARGE', `The body has ${size} bytes, and the limit is ${MAX_BODY_BYTES}`);
  return {
    contentType: options.contentType,
    ephemeral: options.ephemeral,
    requestReceipt: options.requestReceipt,
    to: readRecipient(to),
    clientMessageId,
    body,
    encoding,
    size,
    sentAt: Math.floor(context.runtime.wallNow()),
  };
}

const targetOf = (to: Send['to']): string => ('groupId' in to ? to.groupId : to.accountId);

export function writeDraft(
  { self }: Context,
  draft: Draft,
  group: GroupState | undefined,
): { tag: string; payload: Bytes } {
  const { to, clientMessageId, sentAt, encoding, contentType } = draft;
  const body = encodeBody(draft.body, encoding);
  const tag = tagOf(self.tagSecret, JSON.stringify([clientMessageId, targetOf(to), encoding]), body);
  const wantsReceipt = draft.requestReceipt !== false && !draft.ephemeral;
  const address = 'account' in to ? { to: to.account } : { group: group && refOf(group) };
  const content = {
    kind: 'message',
    from: self.account,
    clientMessageId,
    tag,
    sentAt,
    encoding,
    wantsReceipt,
    contentType,
    ...address,
  } as const;
  return { tag, payload: writePayload(content, body) };
}
