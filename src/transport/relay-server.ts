import type { Unsubscribable } from 'rxjs';
import type { DeviceLink, DeviceRecord, Registration, RegistrationResult } from '../wire/accounts.js';
import type { FileRef, NewFile, Part, PartRef } from '../wire/attachments.js';
import type { GroupChange, GroupEndorsements, GroupHistory } from '../wire/groups.js';
import type { AccountKeys, KeyClaim, KeyStatus, KeyUpload } from '../wire/keys.js';
import type { DeviceAddress, MailboxMessage, RelayReceipt } from '../wire/mailbox.js';
import type { Post, PostResult, SealedPosts, SharedPost, SharedPostResult } from '../wire/posts.js';

/** A call that names no device. `signal` aborts when the client no longer waits for the answer. */
export interface AnonymousCall {
  readonly signal: AbortSignal;
}

/** A call from one registered device. */
export interface RelayCall extends AnonymousCall, DeviceAddress {}

/** The device that subscribes, and where its other mail goes. Each promise resolves when the work is done. */
export interface RelaySubscriber extends DeviceAddress {
  readonly onEphemeral: (message: MailboxMessage) => Promise<void>;
  readonly onReceipt: (receipt: RelayReceipt) => Promise<void>;
}

/**
 * What a client needs of a relay. Implement it to run over a backend of your own. Every value but a file's bytes is plain JSON, and
 * every answer is checked. Throw a `SealstreamError` to refuse a call; any other error counts as unreachable.
 */
export interface SignalProtocolRelayServer {
  /** The optional features that it honours, such as `'deliver-within'`. Without this, it has none. */
  features?(call: AnonymousCall): Promise<readonly string[]>;
  /** Stores posts, and gives one result for each, in order. A post with a key seen before should store nothing. */
  send(posts: readonly Post[], call: RelayCall): Promise<readonly PostResult[]>;
  /** With `keys.certificate`, this enables sealed sender. */
  sendUnidentified?(request: SealedPosts, call: AnonymousCall): Promise<readonly PostResult[]>;
  /** Fans out a group message. Without it, each member gets a post of their own. */
  sendMultiRecipientUnidentified?(post: SharedPost, call: AnonymousCall): Promise<SharedPostResult>;
  /**
   * Offers the device's mail, oldest first. Delete a message once its promise resolves. If it rejects, keep the
   * message, go on to the next, and offer it again later.
   */
  subscribe(onEnvelope: (message: MailboxMessage) => Promise<void>, subscriber: RelaySubscriber): Unsubscribable;
  /** Removes the caller's account, with its devices, keys and mail. It needs the feature `'account-deletion'`. */
  deleteAccount?(call: RelayCall): Promise<unknown>;
  readonly keys: {
    register(registration: Registration, call: AnonymousCall): Promise<RegistrationResult>;
    status(call: RelayCall): Promise<KeyStatus>;
    upload(upload: KeyUpload, call: RelayCall): Promise<unknown>;
    claim(claim: KeyClaim, call: RelayCall): Promise<readonly AccountKeys[]>;
    /** A libsignal sender certificate for the device, in base64, that lasts more than two days. */
    certificate?(call: RelayCall): Promise<string>;
  };
  /** Enables attachments. Parts are encrypted, and every call may be repeated. */
  readonly attachments?: {
    /** The size of the largest file that it takes. */
    limit(call: AnonymousCall): Promise<number>;
    /** Reserves room for a file, unless it has done so before. Gives the indexes of the parts that it has already. */
    create(file: NewFile, call: RelayCall): Promise<readonly number[]>;
    upload(part: Part, call: RelayCall): Promise<unknown>;
    /** All parts are uploaded. Keep the file, from now on, for as long as mail. */
    complete(file: FileRef, call: RelayCall): Promise<unknown>;
    remove(file: FileRef, call: RelayCall): Promise<unknown>;
    download(part: PartRef, call: AnonymousCall): Promise<Uint8Array>;
  };

  /** Enables `client.devices` and `linkCode`. */
  readonly devices?: {
    createLink(link: DeviceLink, call: RelayCall): Promise<unknown>;
    /** Gives the link's payload. */
    readLink(linkId: string, call: AnonymousCall): Promise<string>;
    list(call: RelayCall): Promise<readonly DeviceRecord[]>;
    remove(deviceId: number, call: RelayCall): Promise<unknown>;
  };
  /** Enables `client.groups`. */
  readonly groups?: {
    change(change: GroupChange, call: RelayCall): Promise<unknown>;
    history(groupId: string, after: number, call: RelayCall): Promise<GroupHistory>;
    /** Needed with `sendMultiRecipientUnidentified`. `publicParams` are libsignal's `ServerPublicParams`. */
    endorse?(groupId: string, call: RelayCall): Promise<GroupEndorsements & { readonly publicParams: string }>;
  };
}

/** The calls of a relay, apart from its mailbox. */
export type RelayCalls = Omit<SignalProtocolRelayServer, 'subscribe'>;
