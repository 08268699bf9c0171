import { BehaviorSubject, Subject } from 'rxjs';
import type { Bytes } from '../core/bytes.js';
import type { SealstreamError } from '../core/errors.js';
import type { Runtime } from '../core/runtime.js';
import type { Engine } from '../engine/engine.js';
import type { Content } from '../protocol/content.js';
import type { Envelopes } from '../protocol/envelopes.js';
import type { Contact } from '../store/contacts.js';
import type { Files } from '../store/files.js';
import type { Send } from '../store/sends.js';
import type { Enrolment } from '../store/settings.js';
import type { RelayCall, RelayCalls } from '../transport/relay-server.js';
import type { DeviceAddress } from '../wire/mailbox.js';
import type { PresenceSecret } from '../wire/presence.js';
import type { Group, IdentityChange, SendResult, SendStatus } from './api.js';
import type { ClientStore, Tx } from './client-store.js';
import type { Clock } from './clock.js';
import type { HookRunner } from './hooks.js';
import type { WithKeys } from './key-operations.js';
import type { Config } from './options.js';

/** This device. */
export interface Self extends Enrolment {
  readonly accountId: string;
  readonly deviceId: number;
  readonly identityKey: string;
}

/** Lets features add to a commit that another part makes. If a listener throws, the write fails. */
class Trigger<T> {
  readonly #listeners: ((tx: Tx, value: T) => void)[] = [];

  listen(listener: (tx: Tx, value: T) => void): void {
    this.#listeners.push(listener);
  }

  fire(tx: Tx, value: T): void {
    for (const listener of this.#listeners) listener(tx, value);
  }
}

/** What the parts of the client tell each other. A change to the store is told once it is on disk. */
export class Events {
  /** The name of an outbox queue that has a new job. */
  readonly jobQueued$ = new Subject<string>();
  readonly statusChanged$ = new Subject<SendStatus>();
  readonly deadlineSet$ = new Subject<Send>();
  /** The timer of a disappearing message has started. */
  readonly expirySet$ = new Subject<void>();
  /** An edit that this device sent is no longer the last word on its message. */
  readonly editOutdated$ = new Subject<void>();
  /** A send goes on in another queue. */
  readonly sendMoved$ = new Subject<{ serial: number; queue: string }>();
  readonly sendEnded$ = new Subject<{ serial: number; outcome: SendResult | SealstreamError }>();
  readonly identityChanged$ = new Subject<IdentityChange>();
  /** A changed key was trusted or rejected, so what waited for that can go on. */
  readonly identityDecided$ = new Subject<void>();
  readonly groupChanged$ = new Subject<Group>();
  /** We were added to a blocked group, by its id. */
  readonly addedToBlockedGroup$ = new Subject<string>();
  /** The Relay holds none of our one-time prekeys, which is also how a restored one starts. */
  readonly preKeysGone$ = new Subject<void>();
  readonly preKeyUsed$ = new Subject<void>();
  /** Completes when the client is closed. */
  readonly closed$ = new Subject<never>();
  /** False from the end of `stop()` until the next start or send. */
  readonly isActive$ = new BehaviorSubject(false);

  /** These are told inside the transaction. */
  readonly inCommit = {
    /** A contact, with the identity key that has just replaced their old one. */
    pinMoved: new Trigger<Contact>(),
    /** A device has announced its capabilities for the first time, or others than before. */
    announced: new Trigger<DeviceAddress>(),
    /** The outbox has a new message, which may take the place of a failed send with its `clientMessageId`. */
    sendAdmitted: new Trigger<{ send: Send; payload: Bytes; replaces?: Send }>(),
    /** The Relay has accepted a first post of each of these sends, or they are complete, failed or confirmed. */
    sendsAdvanced: new Trigger<readonly Send[]>(),
    /** An account has confirmed messages that the outbox does not have: another own device's, or old ones. */
    confirmed: new Trigger<Pick<Content<'receipt'>, 'state' | 'clientMessageIds'> & { by: string; sentBy: number }>(),
    /** The device with this id has joined this account. */
    deviceLinked: new Trigger<number>(),
    /** Such a device wants the history from whoever made its link. */
    historyAsked: new Trigger<{ deviceId: number; linkId: string }>(),
    /** A message, by its id, has entered the history. */
    messageKept: new Trigger<string>(),
    /** The app has a message, by its id, or never will. */
    messageHandled: new Trigger<string>(),
    /** No message of the history names these files any more. */
    filesReleased: new Trigger<readonly string[]>(),
    /** The block list has changed. */
    blocksChanged: new Trigger<{ hasBlockedAccount: boolean }>(),
    /** The Relay has dropped mail for this device. */
    mailMissed: new Trigger<void>(),
    /** This account has sent another its first direct message, which carried `presence`. */
    firstWrittenTo: new Trigger<{ accountId: string; presence?: PresenceSecret }>(),
    /** A direct message has come, from another account or from another device of this one. */
    directMessageCame: new Trigger<{ from: string; content: Content<'message'> }>(),
    /** An account, by its id, has reinstalled and asks for the groups whose admin it is. */
    groupsAsked: new Trigger<string>(),
    /** A send is complete or has failed. It is given as it stood just before. */
    sendEnded: new Trigger<{ send: Send; hasFailed: boolean }>(),
  };

  complete(): void {
    for (const event$ of Object.values(this)) if (event$ instanceof Subject) event$.complete();
  }
}

/** What the inbox, the outbox and the features are built on. Each names the parts that it uses, with {@link Uses}. */
export interface Core {
  readonly self: Self;
  readonly config: Config;
  readonly runtime: Runtime;
  readonly engine: Engine;
  readonly clock: Clock;
  readonly events: Events;
  readonly store: ClientStore;
  readonly files: Files;
  readonly withKeys: WithKeys;
  readonly envelopes: Envelopes;
  readonly hooks: HookRunner;
  readonly relay: RelayCalls;
  /** For a task that begins now. Its signal aborts at the next `stop()`. */
  readonly call: () => RelayCall;
  /** Tells `faults$` and the log. */
  readonly report: (error: unknown) => void;
  /** Lets all that is ready in this turn of the event loop come together. */
  readonly nextTurn: () => Promise<void>;
  /** How many one-time prekeys to keep on the Relay. */
  readonly oneTimeKeys: number;
}

export type Uses<Part extends keyof Core> = Pick<Core, Part>;
