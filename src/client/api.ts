import type { Observable } from 'rxjs';
import type { ErrorCode, SealstreamError } from '../core/errors.js';
import type { ConnectionState, MailboxDiagnostics } from '../mailbox/contract.js';
import type { Presence } from '../wire/presence.js';

export type { Presence };

/** An account name, or a group. */
export type Recipient = string | { groupId: string };

/** Text or bytes, up to 128 KiB. It arrives exactly as it was sent. */
export type Body = string | Uint8Array;

/**
 * Work of the app. It is done when the handler returns, when its promise resolves, or when its Observable completes,
 * even one that a promise resolved to. `attempt` counts from 1.
 */
export type Handler<T> = (value: T, context: { client: Client; signal: AbortSignal; attempt: number }) => unknown;

/** A file that came with a message. It is plain JSON. Its other fields hold its key, so keep it whole, and as safe as the body. */
export interface Attachment {
  id: string;
  /** In bytes. */
  size: number;
  /** The sender's word, as is `name`. */
  contentType: string;
  name?: string;
}

/** How far an upload or a download has come. It is complete when `bytes` is `size`. */
export interface Transfer {
  /** The {@link Attachment.id}. */
  id: string;
  direction: 'up' | 'down';
  bytes: number;
  size: number;
  /** Of an upload: the send that it belongs to. */
  clientMessageId?: string;
}

/** The files that travel with messages. */
export interface Attachments {
  /** The file from `offset` on. Each chunk is verified first, and only a few are fetched ahead of the reader. */
  download(
    attachment: Attachment,
    options?: { signal?: AbortSignal; offset?: number },
  ): Promise<ReadableStream<Uint8Array>>;
  readonly transfers$: Observable<Transfer>;
}

/** A message, decrypted and authenticated. */
export interface DecryptedEnvelope {
  /** The same on every redelivery and resend, and different between senders: the key to store it under. */
  id: string;
  /** The sender's own id for it. */
  clientMessageId: string;
  sender: { account: string; deviceId: number };
  body: Body;
  contentType?: string;
  /** By the sender's clock. */
  sentAt: number;
  /** Whether it came through sealed sender. */
  arrivedSealed: boolean;
  groupId?: string;
  /** On a copy of what another device of this account sent: the account, or the id of the group, that it went to. */
  sentTo?: string;
  attachments?: readonly Attachment[];
  /** The `id` of the message that it answers. */
  replyTo?: string;
  /** It disappears this long after it was read, or, if this account sent it, after the Relay accepted it. */
  expiresInMs?: number;
}

/** Names the message that an update is for. A {@link DecryptedEnvelope} is one. This account's own have `sentTo`. */
export type Target = Pick<DecryptedEnvelope, 'id' | 'sender' | 'groupId' | 'sentTo'>;

/** A change to a message. `at` is by the clock of the device that made it. A `read` comes from an own device. */
export type MessageUpdate = {
  messageId: string;
  from: { account: string; deviceId: number };
  groupId?: string;
  at: number;
} & (
  { kind: 'reaction'; emoji: string | null } | { kind: 'edit'; body: Body } | { kind: 'retraction' } | { kind: 'read' }
);

/** A message of the history, as its updates have left it. */
export interface Entry extends DecryptedEnvelope {
  /** Of this account's own messages. In a group, it is the state that all recipients have reached. */
  state?: SendStatus['state'];
  /** At most one for each account, in the order of their names. */
  reactions: readonly { account: string; emoji: string }[];
  editedAt?: number;
  /** Its body is empty, and its attachments are gone. */
  retracted?: true;
}

/** The messages with one account, or in one group. */
export interface Conversation {
  with: Recipient;
  unread: number;
  last?: Entry;
}

/** The history, which the option `history: true` turns on. What does not change keeps its identity between emissions. */
export interface Conversations {
  /** Newest first. It replays, then follows. */
  readonly list$: Observable<readonly Conversation[]>;
  /** The last `limit` messages (50 by default), oldest first, and live. `before` is the `id` of an entry. */
  timeline(of: Recipient, options?: { limit?: number; before?: string }): Observable<readonly Entry[]>;
  /** Clears `unread` on all of this account's devices, and sends read receipts. It works offline. */
  markRead(of: Recipient): Promise<void>;
  /** The last `limit` messages (50 by default) that have all the words of `text`, newest first. */
  search(text: string, options?: { in?: Recipient; limit?: number }): Promise<readonly Entry[]>;
  /** Erases messages, or the whole conversation, from this device. What is in the outbox is still sent. */
  remove(of: Recipient, ids?: readonly string[]): Promise<void>;
  /** An encrypted archive of the history, the pinned keys and the block list. */
  export(options: { passphrase: string }): Promise<ReadableStream<Uint8Array>>;
  /** Adds what an archive of this account holds. One that is refused changes nothing. */
  import(archive: Blob, options: { passphrase: string }): Promise<void>;
}

/** Names a received message. A {@link DecryptedEnvelope} is one. */
export type MessageRef = Pick<DecryptedEnvelope, 'sender' | 'clientMessageId' | 'groupId'>;

/** How to send one message. */
export interface SendOptions {
  /** Your id for the message, 1 to 128 characters. Sending again under it sends no second copy. Random by default. */
  clientMessageId?: string;
  contentType?: string;
  /** For connected devices only, and never stored: typing and the like. */
  ephemeral?: boolean;
  /** Whether to ask for a delivery receipt. True by default. */
  requestReceipt?: boolean;
  /** The message is worthless after this long: the outbox and the Relay both drop it. */
  deliverWithinMs?: number;
  /** Up to 32 files. In Node, `fs.openAsBlob` gives one that is not read into memory. */
  attachments?: readonly (Blob | File)[];
  /** The {@link DecryptedEnvelope.id} of the message that this one answers. */
  replyTo?: string;
  /** Makes it a disappearing message. See {@link DecryptedEnvelope.expiresInMs}. */
  expiresInMs?: number;
}

/** What the Relay said of a send that it accepted. */
export interface SendResult {
  /** The {@link DecryptedEnvelope.id} that recipients see. */
  id: string;
  clientMessageId: string;
  sentAt: number;
  recipientDeviceCount: number;
  /** The Relay had the message already. Absent when that is unknown. */
  duplicate?: boolean;
  /** When the Relay drops a copy that nobody acknowledged. */
  expiresAt?: number;
  /** Group members who were left out, each with an error code. */
  skipped?: readonly { account: string; code: string }[];
  /** Devices whose mailboxes were full, and which never get the message. Their accounts' other devices have it. */
  skippedDevices?: readonly { account: string; deviceId: number }[];
}

/** How far a send has come. It only moves forward, but `failed` can follow `sent`, and a receipt can follow `failed`. */
export interface SendStatus {
  clientMessageId: string;
  state: 'pending' | 'sent' | 'delivered' | 'read' | 'viewed' | 'failed';
  to?: Recipient;
  /** Why it failed. */
  code?: ErrorCode;
}

/** How far a send has come for one of its recipients. */
export interface Delivery {
  account: string;
  state: SendStatus['state'];
  /** Why it failed. */
  code?: ErrorCode;
}

/** Word about messages that this device sent. `relay` is the Relay's word; the others are the recipient's own. */
export interface Receipt {
  kind: 'relay' | 'delivered' | 'read' | 'viewed';
  from: { account: string; deviceId: number };
  clientMessageIds: readonly string[];
  at: number;
}

/** A send that is encrypted, and about to leave. */
export interface EncryptedEvent {
  kind: 'message' | 'ephemeral' | 'delivered' | 'read' | 'viewed';
  to: Recipient;
  /** The message's own id, or, for a receipt, the ids that it confirms. */
  clientMessageIds: readonly string[];
}

/** A contact has a new identity key: they reinstalled, or somebody is posing as them. */
export interface IdentityChange {
  account: string;
  /** The safety number under the new key, to compare with the contact's before trusting it. */
  safetyNumber: string;
}

/** A snapshot of the client's queues and waits. */
export interface Diagnostics extends MailboxDiagnostics {
  /** Received and decrypted, but not handled yet. */
  pendingMessages: number;
  /** How long the oldest of those has waited. */
  oldestPendingAgeMs?: number;
  /** Held back until a changed identity is trusted. */
  parkedMessages: number;
  pendingSends: number;
  /** In a browser: whether it has promised not to evict the store when the disk runs low. */
  persistentStorage?: boolean;
}

/** A group, as its signed revisions describe it. */
export interface Group {
  groupId: string;
  title: string;
  members: readonly string[];
  admins: readonly string[];
  /** Whether this account still belongs. */
  isMember: boolean;
}

/** The groups of this account. Only admins add and remove members. */
export interface Groups {
  /** A group, each time that we learn of it or it changes. */
  readonly changes$: Observable<Group>;
  /** The creator is a member and an admin. Further `admins` are members too. */
  create(options: { title: string; members: readonly string[]; admins?: readonly string[] }): Promise<Group>;
  get(groupId: string): Promise<Group | undefined>;
  list(): Promise<readonly Group[]>;
  addMembers(groupId: string, accounts: readonly string[]): Promise<Group>;
  removeMembers(groupId: string, accounts: readonly string[]): Promise<Group>;
  /** When the last admin leaves, the member of longest standing becomes one. */
  leave(groupId: string): Promise<void>;
}

/** {@link Groups}, with the members that were added after version 0.1. All are for admins. */
export interface ManagedGroups extends Groups {
  rename(groupId: string, title: string): Promise<Group>;
  /** Makes members admins. */
  promote(groupId: string, accounts: readonly string[]): Promise<Group>;
  /** Makes admins plain members. It rejects with `LAST_ADMIN` if none would be left. */
  demote(groupId: string, accounts: readonly string[]): Promise<Group>;
}

/** One device of this account. */
export interface Device {
  deviceId: number;
  createdAt: number;
  /** Whether it is the device that asked. */
  current: boolean;
  /** Its `deviceName`. */
  name?: string;
  /** The start of the day, in UTC, on which it last reached the Relay. */
  lastSeenAt?: number;
}

/** The devices of this account: up to 5. */
export interface Devices {
  /** A secret for `createClient({ linkCode })` on the new device. It works once, for 10 minutes. */
  createLinkCode(): Promise<string>;
  list(): Promise<readonly Device[]>;
  remove(deviceId: number): Promise<void>;
}

/** One device of one account. Commands return promises; events and state are observables. */
export interface Client {
  /** The account's name: trimmed, case-folded and in NFC. */
  readonly account: string;
  readonly deviceId: number;

  /**
   * Takes messages, one at a time, for as long as it is subscribed. Each is emitted and acknowledged when `handler`
   * succeeds, and comes again when it fails. With no handler, the emission is the work. One consumer at a time.
   */
  consume(handler?: Handler<DecryptedEnvelope>): Observable<DecryptedEnvelope>;
  /** Watches what the consumer has handled. It takes nothing. */
  readonly messages$: Observable<DecryptedEnvelope>;
  readonly ephemeral$: Observable<DecryptedEnvelope>;
  readonly receipts$: Observable<Receipt>;
  /** Every change of every send. */
  readonly outbox$: Observable<SendStatus>;
  /** The stored status of one send, then its changes. For an unknown id it is silent until a send has that id. */
  sendStatus(clientMessageId: string): Observable<SendStatus>;
  /** Replays the latest. */
  readonly connection$: Observable<ConnectionState>;
  /** Replays the latest. */
  readonly diagnostics$: Observable<Diagnostics>;
  /** Replays those not yet trusted. */
  readonly identityChanges$: Observable<IdentityChange>;
  /** Problems that the client survived. */
  readonly faults$: Observable<SealstreamError>;
  readonly groups: Groups;
  readonly devices: Devices;

  /** Resolves when the Relay has the message. If it rejects as `pending`, the outbox keeps trying. */
  send(to: Recipient, body: Body, options?: SendOptions): Promise<SendResult>;
  /** Resolves when the outbox has the message. */
  enqueue(to: Recipient, body: Body, options?: SendOptions): Promise<{ clientMessageId: string }>;
  markRead(messages: readonly MessageRef[]): Promise<void>;
  markViewed(messages: readonly MessageRef[]): Promise<void>;
  /** Gives up on a message that keeps failing, by its {@link DecryptedEnvelope.id}. */
  discard(messageId: string): Promise<void>;
  /** Sixty digits that are the same on both sides unless somebody is in between. */
  safetyNumber(account: string): Promise<string>;
  /** Accepts a contact's new key, and releases the mail that waited in both directions. */
  trustIdentity(change: IdentityChange): Promise<void>;
  /** Refuses a contact's new key, drops the mail under it, and goes on with the old one. `trustIdentity` undoes it. */
  rejectIdentity(change: IdentityChange): Promise<void>;

  startRelaySubscription(): void;
  /** The same subscription, since retry requests travel in the mailbox. */
  startRetryRequestSubscription(): void;
  /** Sends the waiting receipts, then stops receiving. Sending goes on. */
  stopRelaySubscription(): Promise<void>;
  /** Stops everything, leaving nothing that keeps the process alive. The client can be started again. */
  stop(): Promise<void>;
  /** Stops, releases the store, and completes every observable. */
  close(): Promise<void>;
}

/** What `createClient` gives: a {@link Client}, with the members that were added after version 0.1. */
export interface Messenger extends Client {
  readonly attachments: Attachments;
  readonly conversations: Conversations;
  readonly groups: ManagedGroups;
  /** The updates of other devices, once `onUpdate` has handled them. */
  readonly updates$: Observable<MessageUpdate>;

  /** Resolves when the outbox has the message. `id` is the {@link DecryptedEnvelope.id} that recipients will see. */
  enqueue(to: Recipient, body: Body, options?: SendOptions): Promise<{ clientMessageId: string; id: string }>;
  /** True if nothing of the message had left, or ever will. It then ends as `failed`, with `SEND_CANCELLED`. */
  cancel(clientMessageId: string): Promise<boolean>;
  /** The state of a send for each recipient, those who were left out included. Empty for an unknown id. */
  deliveryOf(clientMessageId: string): Promise<readonly Delivery[]>;

  /** Sets this account's reaction to a message, or with `null` takes it back. Resolves when the outbox has it. */
  react(message: Target, emoji: string | null): Promise<void>;
  /** Replaces the body of one of this account's messages. Resolves when the outbox has it. */
  edit(message: Target, body: Body): Promise<void>;
  /** Deletes one of this account's messages for everybody, and for good. Resolves when the outbox has it. */
  retract(message: Target): Promise<void>;

  /** Drops all that comes from an account or through a group, on all of this account's devices. It works offline. */
  block(target: Recipient): Promise<void>;
  /** What was dropped meanwhile stays dropped. */
  unblock(target: Recipient): Promise<void>;
  /** Replays the latest. */
  readonly blocked$: Observable<readonly Recipient[]>;
  /** Watches an account for as long as it is subscribed to. It gives the present state, and then each change. */
  presence(account: string): Observable<Presence>;
  /**
   * Leaves the account's groups, deletes it from the Relay with all its devices, erases the store, and closes the client.
   * If it rejects as `pending`, the client keeps trying, and so does the next `createClient` on the store.
   */
  deleteAccount(): Promise<void>;
}
