import { type ErrorCode, SealstreamError } from 'sealstream/browser';

const OFFLINE = 'The server cannot be reached. Try again when you are back online.';

const WORDING: Partial<Record<ErrorCode, string>> = {
  RELAY_UNREACHABLE: OFFLINE,
  RELAY_UNAVAILABLE: OFFLINE,
  RATE_LIMITED: 'That was too much at once. Try again in a minute.',
  ACCOUNT_EXISTS: 'That name is taken. Pick another, or link this browser if the account is yours.',
  LINK_CODE_INVALID: 'That code does not work for this name. A code works once, for 10 minutes.',
  TOO_MANY_DEVICES: 'An account can have 5 devices. Remove one first.',
  UNKNOWN_ACCOUNT: 'Nobody has that name.',
  MESSAGE_TOO_LARGE: 'The message is longer than 128 KiB. Shorten it, or attach it as a file.',
  MAILBOX_FULL: 'Their mailbox is full.',
  SEND_EXPIRED: 'The server could not be reached for a day.',
  SEND_CANCELLED: 'You cancelled it.',
  RECIPIENT_REPLACED: 'They reinstalled before it arrived.',
  IDENTITY_REJECTED: 'You rejected their new key.',
  UNTRUSTED_IDENTITY: 'A safety number has changed. Review it first.',
  STORE_FAILED: 'This browser could not save it. Its storage may be full.',
  STORE_LOCKED: 'Another tab of this chat does not answer. Close it, and try again.',
  ATTACHMENT_TOO_LARGE: 'The file is too large for this server.',
  ATTACHMENT_QUOTA_EXCEEDED: 'Your files have used up your space on the server.',
  ATTACHMENT_UNREADABLE: 'The file could not be read. Attach it again.',
  ATTACHMENT_EXPIRED: 'The server no longer has this file.',
  ATTACHMENT_INVALID: 'This file is damaged.',
  NOT_A_MEMBER: 'Only members of the group can do that.',
  NOT_AN_ADMIN: 'Only an admin can change the group.',
  LAST_ADMIN: 'A group needs an admin. Make somebody else one first.',
};

export const codeOf = (error: unknown): ErrorCode | undefined =>
  error instanceof SealstreamError ? error.code : undefined;

/** What to tell a person about an error code. */
export const explainCode = (code: ErrorCode): string => WORDING[code] ?? `Something went wrong (${code}).`;

/** What to tell a person about an error. Only the messages about wrong input are written for them. */
export function explain(error: unknown): string {
  const code = codeOf(error);
  const speaksForItself = code === undefined || code === 'INVALID_ARGUMENT' || code === 'UNSUPPORTED';
  return speaksForItself ? (error as Error).message : explainCode(code);
}
