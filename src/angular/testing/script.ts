import { BehaviorSubject, type ObservedValueOf, Subject } from 'rxjs';
import type {
  Body,
  Client,
  DecryptedEnvelope,
  Diagnostics,
  Group,
  IdentityChange,
  MessageRef,
  Receipt,
  Recipient,
  SendOptions,
  SendStatus,
  Transfer,
} from '../../client/api.js';
import type { SealstreamError } from '../../core/errors.js';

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
  readonly outbox$ = new Subject<SendStatus>();
  readonly faults$ = new Subject<SealstreamError>();
  readonly identityChanges$ = new Subject<IdentityChange>();
  readonly transfers$ = new Subject<Transfer>();
  readonly groupChanges$ = new Subject<Group>();
  readonly connection$ = new BehaviorSubject<ConnectionState>({ state: 'connected' });
  readonly diagnostics$ = new BehaviorSubject(IDLE);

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

  constructor(readonly account: string) {}

  setStatus(status: SendStatus): void {
    this.statuses.set(status.clientMessageId, status);
    this.outbox$.next(status);
  }

  setGroup(group: Group): Group {
    this.groups.set(group.groupId, group);
    this.groupChanges$.next(group);
    return group;
  }
}
