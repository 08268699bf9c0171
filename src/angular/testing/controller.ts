import { inject, InjectionToken } from '@angular/core';
import type {
  Attachment,
  Body,
  DecryptedEnvelope,
  Diagnostics,
  Entry,
  Group,
  IdentityChange,
  MessageRef,
  MessageUpdate,
  Presence,
  Receipt,
  Recipient,
  SendStatus,
  Transfer,
} from '../../client/api.js';
import { historyIsOff } from '../../client/features/conversations/input.js';
import { invalidArgument, type SealstreamError } from '../../core/errors.js';
import { accountName } from '../../wire/account-name.js';
import type { ConnectionState, Script, SentMessage } from './script.js';

export const SCRIPT = new InjectionToken<Script>('provideSealstreamTesting()');

/** Plays the rest of the world in a component test, and shows what the component asked of `SealstreamService`. */
export class SealstreamTestingController {
  readonly #script = inject(SCRIPT);
  readonly #attempts = new Map<string, number>();
  #messages = 0;

  /** Every `send` and `enqueue`, in order. A send succeeds at once, and an enqueued one stays `pending`. */
  readonly sent: readonly SentMessage[] = this.#script.sent;
  /** What was given to `markRead`. */
  readonly read: readonly MessageRef[] = this.#script.read;
  /** What was given to `markViewed`. */
  readonly viewed: readonly MessageRef[] = this.#script.viewed;
  /** Every `react`, `edit` and `retract`, in order, as recipients would see it. */
  readonly updated: readonly MessageUpdate[] = this.#script.updated;
  /** What was given to `discard`. */
  readonly discarded: readonly string[] = this.#script.discarded;

  /** What `blocked$` shows. The test still decides what is received. */
  get blocked(): readonly Recipient[] {
    return this.#script.blocked$.value;
  }

  /** Whether `deleteAccount` was called, which closes the client. */
  get isAccountDeleted(): boolean {
    return this.#script.isAccountDeleted;
  }

  /**
   * Delivers a message, which waits for a consumer as a real one does. It resolves once the handler has succeeded, and
   * rejects with what the handler threw. To deliver a message again, give the same `id`.
   */
  receive(from: string, body: Body, fields?: Partial<DecryptedEnvelope>): Promise<DecryptedEnvelope> {
    const message = this.#envelope(from, body, fields);
    const attempt = (this.#attempts.get(message.id) ?? 0) + 1;
    this.#attempts.set(message.id, attempt);
    const { inbox$, history } = this.#script;
    history.add(message, true);
    return new Promise((resolve, reject) =>
      inbox$.next([...inbox$.value, { message, attempt, resolve: () => resolve(message), reject }]),
    );
  }

  /**
   * Adds messages to a conversation of the history, oldest first. Each is from the other account unless it has `from`,
   * which a group's needs, and is read unless it is `unread`. It needs `provideSealstreamTesting({ history: true })`.
   */
  seedHistory(
    of: Recipient,
    messages: readonly (Partial<Entry> & { body: Body; from?: string; unread?: boolean })[],
  ): void {
    const { history, account } = this.#script;
    if (!history.isOn) throw historyIsOff();
    const groupId = typeof of === 'string' ? undefined : of.groupId;
    for (const { from = of, unread = false, ...fields } of messages) {
      if (typeof from !== 'string') throw invalidArgument('A message of a group needs `from`');
      const sentTo = from === account && { sentTo: groupId ?? (of as string) };
      history.add(this.#envelope(from, fields.body, { ...(groupId && { groupId }), ...sentTo, ...fields }), unread);
    }
  }

  /** Applies an update to the history, and emits it on `updates$`. */
  receiveUpdate(update: MessageUpdate): void {
    this.#script.history.apply(update);
    this.#script.updates$.next(update);
  }

  /** Makes a file downloadable, and gives what to put among the `attachments` of a message that is received. */
  attachment(file: Blob | File): Attachment {
    return this.#script.addFile(file);
  }

  /** Emits on `attachments.transfers$`. */
  setTransfer(transfer: Transfer): void {
    this.#script.transfers$.next(transfer);
  }

  /** Emits on `ephemeral$`. */
  receiveEphemeral(from: string, body: Body, fields?: Partial<DecryptedEnvelope>): void {
    this.#script.ephemeral$.next(this.#envelope(from, body, fields));
  }

  /** Emits on `receipts$`. It moves no status: see {@link setStatus}. */
  receiveReceipt(from: string, kind: Receipt['kind'], clientMessageIds: readonly string[]): void {
    this.#script.receipts$.next({ kind, from: { account: from, deviceId: 1 }, clientMessageIds, at: Date.now() });
  }

  /** Makes the next durable `send` or `enqueue` reject. */
  failNextSend(error: SealstreamError): void {
    this.#script.sendFailures.push(error);
  }

  setStatus(clientMessageId: string, state: SendStatus['state']): void {
    this.#script.setStatus({ clientMessageId, state });
  }

  /** It starts as `connected`. */
  setConnection(connection: ConnectionState): void {
    this.#script.connection$.next(connection);
  }

  /** Changes the given figures of a pipeline that starts idle. */
  setDiagnostics(figures: Partial<Diagnostics>): void {
    const { diagnostics$ } = this.#script;
    diagnostics$.next({ ...diagnostics$.value, ...figures });
  }

  /** Every account starts as `unknown`. */
  setPresence(account: string, presence: Presence): void {
    const { presence$ } = this.#script;
    presence$.next(new Map(presence$.value).set(accountName(account), presence));
  }

  /** Adds or replaces a group. */
  setGroup(group: Group): void {
    this.#script.setGroup(group);
  }

  /** Emits on `identityChanges$`, which replays it until it is trusted or rejected. */
  changeIdentity(change: IdentityChange): void {
    this.#script.changes.push(change);
    this.#script.untrusted.set(change.account, change);
    this.#script.identityChanges$.next(change);
  }

  /** Emits on `faults$`. */
  fault(error: SealstreamError): void {
    this.#script.faults$.next(error);
  }

  #envelope(from: string, body: Body, fields: Partial<DecryptedEnvelope> = {}): DecryptedEnvelope {
    const { clientMessageId = `received-${++this.#messages}` } = fields;
    if (fields.groupId !== undefined) this.#script.groupsHeardFrom.add(fields.groupId);
    const sender = { account: from, deviceId: 1 };
    return {
      id: `${from}/${clientMessageId}`,
      clientMessageId,
      sender,
      body,
      sentAt: Date.now(),
      arrivedSealed: false,
      ...fields,
    };
  }
}
