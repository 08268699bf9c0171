import { BehaviorSubject, type Observable, Subject } from 'rxjs';
import type { SealstreamError } from '../core/errors.js';
import type { Runtime } from '../core/runtime.js';
import type { Certificates } from '../crypto/certificates.js';
import type { LocalDevice } from '../crypto/local-device.js';
import type { Offload } from '../crypto/offload/tasks.js';
import type { SenderKeys } from '../crypto/sender-keys.js';
import type { Sessions } from '../crypto/sessions.js';
import type { Enrolment } from '../store/settings.js';
import type { Tables } from '../store/tables.js';
import type { AfterCommit } from '../store/transactions.js';
import type { RelayCall, RelayCalls } from '../transport/relay-server.js';
import type { MailboxPage } from '../wire/mailbox.js';
import type { Client, Group, IdentityChange, SendResult, SendStatus } from './api.js';
import type { Clock } from './clock.js';
import type { Config } from './options.js';

/** This device. */
export interface Self extends Enrolment {
  readonly accountId: string;
  readonly deviceId: number;
  readonly identityKey: string;
}

/** One operation on the store: the only place where keys and sessions are touched. */
export interface Tx extends Tables {
  readonly sessions: Sessions;
  readonly senderKeys: SenderKeys;
  readonly now: number;
  /** The date for rows that are purged by age. */
  readonly stamp: number;
  readonly afterCommit: AfterCommit;
  /** A number that this device has never used. Later ones are higher. */
  nextSerial(): number;
}

/** What the parts of the client tell each other. All but `jobQueued$` are told once they are on disk. */
export class Facts {
  /** A lane has a new job. It is told at once, so that the lane's next operation can share the commit. */
  readonly jobQueued$ = new Subject<string>();
  readonly statusChanged$ = new Subject<SendStatus>();
  /** A send goes on in another lane. */
  readonly sendMoved$ = new Subject<{ serial: number; lane: string }>();
  readonly sendEnded$ = new Subject<{ serial: number; outcome: SendResult | SealstreamError }>();
  readonly identityChanged$ = new Subject<IdentityChange>();
  /** A changed key was trusted or rejected, so what waited for that can go on. */
  readonly identityTrusted$ = new Subject<void>();
  readonly groupChanged$ = new Subject<Group>();
  /** False from the end of `stop()` until the next start or send. */
  readonly isActive$ = new BehaviorSubject(false);
  readonly preKeyUsed$ = new Subject<void>();

  complete(): void {
    for (const fact$ of Object.values(this) as Subject<unknown>[]) fact$.complete();
  }
}

/** What every part of the client works with. */
export interface Context {
  readonly self: Self;
  readonly config: Config;
  readonly runtime: Runtime;
  readonly clock: Clock;
  readonly facts: Facts;
  readonly local: LocalDevice;
  readonly certificates: Certificates;
  /** Other threads for the crypto of a backlog. */
  readonly offload?: Offload;
  /** How many one-time prekeys to keep on the Relay. */
  readonly oneTimeKeys: number;
  readonly relay: RelayCalls;
  /** Reads the mailbox without acknowledging anything. A custom relay cannot. */
  readonly pull?: (cursor: string | undefined) => Observable<MailboxPage>;
  /** For a task that begins now. Its signal aborts at the next `stop()`. */
  readonly call: () => RelayCall;
  /** Resolves once the work is on disk. */
  readonly transact: <T>(work: (tx: Tx) => T | Promise<T>) => Promise<T>;
  /** For reading at once. It may show writes that are not committed yet. */
  readonly peek: () => Tables;
  readonly report: (error: unknown) => void;
  readonly client: () => Client;
}
