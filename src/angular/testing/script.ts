import { BehaviorSubject, type ObservedValueOf, Subject } from 'rxjs';
import type {
  Attachment,
  Body,
  Client,
  DecryptedEnvelope,
  Diagnostics,
  Group,
  IdentityChange,
  MessageRef,
  MessageUpdate,
  Presence,
  Receipt,
  Recipient,
  SendOptions,
  SendStatus,
  Transfer,
} from '../../client/api.js';
import type { SealstreamError } from '../../core/errors.js';
import { BYTES_TYPE } from '../../wire/attachments.js';
import { ScriptedHistory } from './scripted-history.js';

export type ConnectionState = ObservedValueOf<Client['connection$']>;

/** A call of `send` or `enqueue`, with its options. */
export interface SentMessage extends SendOptions {
  to: Recipient;
  body: Body;
  clientMessageId: string;
}

/** A scripted message on its way to the consumer. */
export interface Delivery {
  readonly message: DecryptedEnvelope;
  readonly attempt: number;
  readonly resolve: () => void;
  readonly reject: (error: unknown) => void;
}

const IDLE: Diagnostics = {
  queueDepth: 0,
  queueCapacity: 100,
  heldReceipts: 0,
  ephemeralDepth: 0,
  failedWork: 0,
  ackInFlight: false,
  pullInFlight: false,
  waits: [],
  pendingMessages: 0,
  parkedMessages: 0,
  pendingSends: 0,
};

/** What the test's controller and the scripted client share: each writes what the other reads. */
export class Script {
  /** Oldest first. A message stays until its handler has ended. */
  readonly inbox$ = new BehaviorSubject<readonly Delivery[]>([]);
  readonly messages$ = new Subject<DecryptedEnvelope>();
  readonly ephemeral$ = new Subject<DecryptedEnvelope>();
  readonly receipts$ = new Subject<Receipt>();
  readonly updates$ = new Subject<MessageUpdate>();
  readonly outbox$ = new Subject<SendStatus>();
  readonly faults$ = new Subject<SealstreamError>();
  readonly identityChanges$ = new Subject<IdentityChange>();
  readonly transfers$ = new Subject<Transfer>();
  readonly groupChanges$ = new Subject<Group>();
  readonly connection$ = new BehaviorSubject<ConnectionState>({ state: 'connected' });
  readonly diagnostics$ = new BehaviorSubject(IDLE);
  readonly blocked$ = new BehaviorSubject<readonly Recipient[]>([]);
  readonly presence$ = new BehaviorSubject<ReadonlyMap<string, Presence>>(new Map());
  isAccountDeleted = false;

  readonly statuses = new Map<string, SendStatus>();
  readonly untrusted = new Map<string, IdentityChange>();
  /** Each change that was announced, decided or not. */
  readonly changes: IdentityChange[] = [];
  /** Groups that the test has delivered a message from. They exist, even if it never described them. */
  readonly groupsHeardFrom = new Set<string>();
  readonly groups = new Map<string, Group>();
  /** What can be downloaded, by the attachment's id. */
  readonly files = new Map<string, Blob>();
  readonly sendFailures: SealstreamError[] = [];
  readonly sent: SentMessage[] = [];
  readonly read: MessageRef[] = [];
  readonly viewed: MessageRef[] = [];
  readonly discarded: string[] = [];

  readonly updated: MessageUpdate[] = [];
  readonly history: ScriptedHistory;

  constructor(
    readonly account: string,
    hasHistory: boolean,
  ) {
    this.history = new ScriptedHistory(account, hasHistory);
  }

  setStatus(status: SendStatus): void {
    this.statuses.set(status.clientMessageId, status);
    this.history.setState(status);
    this.outbox$.next(status);
  }

  addFile(file: Blob | File): Attachment {
    const id = `attachment-${this.files.size + 1}`;
    this.files.set(id, file);
    return { id, size: file.size, contentType: file.type || BYTES_TYPE, ...('name' in file && { name: file.name }) };
  }

  setGroup(group: Group): Group {
    this.groups.set(group.groupId, group);
    this.groupChanges$.next(group);
    return group;
  }
}
