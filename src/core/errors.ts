/** Why something failed. The union is open: a later release, or a custom relay, may add codes. */
export type ErrorCode =
  | 'INVALID_ARGUMENT'
  | 'UNSUPPORTED'
  | 'REENTRANT_CALL'
  | 'CLIENT_STOPPED'
  | 'CLIENT_CLOSED'
  | 'SUBSCRIPTION_REFUSED'
  | 'INTERNAL'
  | 'ADDRESS_IN_USE'
  // The store
  | 'STORE_LOCKED'
  | 'STORE_KEY'
  | 'STORE_INVALID'
  | 'STORE_VERSION'
  | 'STORE_ACCOUNT_MISMATCH'
  | 'STORE_FAILED'
  // Reaching the Relay
  | 'RELAY_UNREACHABLE'
  | 'RELAY_UNAVAILABLE'
  | 'INVALID_RESPONSE'
  | 'INVALID_REQUEST'
  | 'NOT_FOUND'
  | 'REQUEST_TOO_LARGE'
  | 'RATE_LIMITED'
  | 'UPGRADE_REQUIRED'
  | 'ORIGIN_NOT_ALLOWED'
  // Accounts and devices
  | 'UNAUTHORIZED'
  | 'ACCOUNT_EXISTS'
  | 'ACCOUNT_SUSPENDED'
  | 'ACCOUNT_DELETED'
  | 'ASSERTION_REFUSED'
  | 'DEVICE_REVOKED'
  | 'UNKNOWN_DEVICE'
  | 'TOO_MANY_DEVICES'
  | 'LINK_CODE_INVALID'
  // Sending
  | 'UNKNOWN_ACCOUNT'
  | 'MESSAGE_TOO_LARGE'
  | 'MAILBOX_FULL'
  | 'OUTBOX_FULL'
  | 'CLIENT_MESSAGE_ID_CONFLICT'
  | 'UNTRUSTED_IDENTITY'
  | 'IDENTITY_REJECTED'
  | 'INVALID_PREKEYS'
  | 'SEALED_SENDER_REFUSED'
  | 'STALE_DEVICES'
  | 'DELIVERY_UNCERTAIN'
  | 'SEND_EXPIRED'
  | 'SEND_CANCELLED'
  | 'RECIPIENT_REPLACED'
  // Receiving
  | 'NO_CONSUMER'
  | 'CONSUMER_EXISTS'
  | 'HANDLER_FAILED'
  | 'DECRYPTION_FAILED'
  | 'INVALID_ENVELOPE'
  | 'MESSAGE_LOST'
  | 'MESSAGE_EXPIRED'
  | 'MESSAGE_UNREADABLE'
  | 'EPHEMERAL_DROPPED'
  // Presence
  | 'TOO_MANY_WATCHES'
  // Attachments
  | 'ATTACHMENT_TOO_LARGE'
  | 'ATTACHMENT_QUOTA_EXCEEDED'
  | 'ATTACHMENT_UNREADABLE'
  | 'ATTACHMENT_INCOMPLETE'
  | 'ATTACHMENT_EXPIRED'
  | 'ATTACHMENT_INVALID'
  // Archives
  | 'ARCHIVE_PASSPHRASE'
  | 'ARCHIVE_INVALID'
  | 'ARCHIVE_VERSION'
  | 'ARCHIVE_ACCOUNT_MISMATCH'
  // The bridge
  | 'BRIDGE_UNREACHABLE'
  | 'BRIDGE_INTERRUPTED'
  | 'BRIDGE_OVERFLOW'
  // Groups
  | 'UNKNOWN_GROUP'
  | 'NOT_A_MEMBER'
  | 'NOT_AN_ADMIN'
  | 'LAST_ADMIN'
  | 'GROUP_FULL'
  | 'GROUP_QUOTA_EXCEEDED'
  | 'GROUP_CONFLICT'
  | 'GROUP_STATE_INVALID'
  | (string & {});

/** What a {@link SealstreamError} carries beside its code and message. */
export interface ErrorDetails {
  retryable?: boolean;
  messageId?: string;
  clientMessageId?: string;
  pending?: boolean;
  retryAfterMs?: number;
  cause?: unknown;
}

/** The one error type of the package. Its message never holds plaintext, a key or a token. */
export class SealstreamError extends Error {
  override readonly name = 'SealstreamError';
  readonly code: ErrorCode;
  /** Whether the same call may succeed later. False when `pending`: a retry under a new id would send a second copy. */
  readonly retryable: boolean;
  /** On a fault: the id to give to `discard()`. */
  declare readonly messageId?: string;
  /** On every failed send. */
  declare readonly clientMessageId?: string;
  /** The client keeps trying by itself. For a send, `outbox$` tells how it ends. */
  declare readonly pending?: boolean;
  /** How long the Relay asked us to wait. */
  declare readonly retryAfterMs?: number;

  constructor(code: ErrorCode, message: string, { cause, retryable = false, ...details }: ErrorDetails = {}) {
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
    this.retryable = retryable && !details.pending;
    Object.assign(this, Object.fromEntries(Object.entries(details).filter(([, value]) => value !== undefined)));
  }
}

export function hasCode(error: unknown, ...codes: readonly ErrorCode[]): error is SealstreamError {
  return error instanceof SealstreamError && codes.includes(error.code);
}

export function invalidArgument(message: string): SealstreamError {
  return new SealstreamError('INVALID_ARGUMENT', message);
}

/** A foreign error's message may hold anything, so it travels only as the `cause`. */
export function asSealstreamError(error: unknown): SealstreamError {
  if (error instanceof SealstreamError) return error;
  return new SealstreamError('INTERNAL', 'An unexpected error occurred; see its cause', {
    cause: error,
    retryable: true,
  });
}

/** A copy of `error` with more details. */
export function withDetails(error: SealstreamError, details: ErrorDetails): SealstreamError {
  const { code, message, cause, retryable, messageId, clientMessageId, pending, retryAfterMs } = error;
  const known = { cause, retryable, messageId, clientMessageId, pending, retryAfterMs };
  return new SealstreamError(code, message, { ...known, ...details });
}
