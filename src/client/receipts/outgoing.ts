import { Subject, take } from 'rxjs';
import { batchWhenQuiet } from '../../operators/batch-when-quiet.js';
import { accountIdOf, accountName } from '../../wire/account-name.js';
import { MAX_DEVICE_ID } from '../../wire/limits.js';
import { clientStopped } from '../activity.js';
import type { MessageRef } from '../api.js';
import { check, is } from '../input.js';
import { MAX_ID_LENGTH, RECEIPT_BATCH_SIZE, RECEIPT_MAX_AGE_MS, RECEIPT_QUIET_MS } from '../limits.js';
import type { Postal } from '../outbox/postal.js';
import { type ReceiptAttempt, type ReceiptToSend, reportIfFinal, sendReceipt } from './receipt-send.js';

type Sender = ReceiptToSend['to'];

const keyOf = ({ accountId, deviceId }: Sender): string => `${accountId}.${deviceId}`;

/** The receipts that this device sends. Each goes to the one device that sent the messages. */
export class OutgoingReceipts {
  readonly #batches = new Map<string, Subject<string>>();
  readonly #underWay = new Set<ReceiptAttempt>();
  #isOpen = true;

  constructor(private readonly postal: Postal) {}

  /** Adds a handled message to its sender's batch of delivery receipts. */
  confirmDelivery(sender: Sender, clientMessageId: string): void {
    if (!this.#isOpen || this.postal.config.deliveryReceipts === 'off') return;
    (this.#batches.get(keyOf(sender)) ?? this.#openBatch(sender)).next(clientMessageId);
  }

  /** Sends every waiting batch now. */
  flush(): void {
    for (const batch$ of [...this.#batches.values()]) batch$.complete();
  }

  /** The ends of all delivery receipt sends that are under way. */
  underWay(): Promise<unknown>[] {
    return [...this.#underWay].map(({ ended }) => ended);
  }

  /** Drops what waits or comes later. Gives the ends of the sends that it cannot stop, being inside their relay call. */
  close(): Promise<unknown>[] {
    this.#isOpen = false;
    this.flush();
    return [...this.#underWay].filter((attempt) => attempt.stop(clientStopped())).map(({ ended }) => ended);
  }

  open(): void {
    this.#isOpen = true;
  }

  /** Sends read or viewed receipts at once, one for each sender and hundred messages. */
  async mark(state: 'read' | 'viewed', messages: readonly MessageRef[]): Promise<void> {
    check('messages', messages, is.list);
    const bySender = new Map<string, { to: Sender; ids: Set<string> }>();
    for (const message of messages) {
      check('clientMessageId', message?.clientMessageId, is.text(1, MAX_ID_LENGTH));
      check('sender.deviceId', message.sender?.deviceId, is.integerUpTo(MAX_DEVICE_ID));
      const account = accountName(message.sender.account);
      const to = { account, accountId: accountIdOf(account), deviceId: message.sender.deviceId };
      if (to.accountId === this.postal.self.accountId) continue;
      bySender.set(keyOf(to), {
        to,
        ids: (bySender.get(keyOf(to))?.ids ?? new Set<string>()).add(message.clientMessageId),
      });
    }
    const sends: Promise<void>[] = [];
    for (const { to, ids } of bySender.values()) {
      for (const rest = [...ids]; rest.length > 0;) {
        sends.push(sendReceipt(this.postal, { to, state, clientMessageIds: rest.splice(0, RECEIPT_BATCH_SIZE) }));
      }
    }
    await Promise.all(sends);
  }

  #openBatch(to: Sender): Subject<string> {
    const batch$ = new Subject<string>();
    const { scheduler } = this.postal.runtime;
    this.#batches.set(keyOf(to), batch$);
    batch$
      .pipe(
        batchWhenQuiet({
          quietMs: RECEIPT_QUIET_MS,
          maxAgeMs: RECEIPT_MAX_AGE_MS,
          maxSize: RECEIPT_BATCH_SIZE,
          scheduler,
        }),
        take(1),
      )
      .subscribe((clientMessageIds) => {
        this.#batches.delete(keyOf(to));
        if (!this.#isOpen) return;
        sendReceipt(this.postal, { to, state: 'delivered', clientMessageIds }, this.#track).catch(
          reportIfFinal(this.postal),
        );
      });
    return batch$;
  }

  readonly #track = (attempt: ReceiptAttempt): boolean => {
    if (!this.#isOpen) return false;
    this.#underWay.add(attempt);
    void attempt.ended.then(() => this.#underWay.delete(attempt));
    return true;
  };
}
