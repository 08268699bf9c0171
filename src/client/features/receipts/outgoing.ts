import { type Observable, Subject, take } from 'rxjs';
import { firstUnlessAborted } from '../../../core/abort.js';
import { toBase64 } from '../../../core/bytes.js';
import { asSealstreamError, hasCode } from '../../../core/errors.js';
import type { ConnectionState } from '../../../mailbox/contract.js';
import { batchWhenQuiet } from '../../../operators/batch-when-quiet.js';
import { editId } from '../../../protocol/ids.js';
import { IDS_PER_DELIVERY_RECEIPT, MAX_ID_LENGTH } from '../../../protocol/limits.js';
import type { OwedReceipt } from '../../../store/owed-receipts.js';
import { accountIdOf, accountName } from '../../../wire/account-name.js';
import { MAX_DEVICE_ID } from '../../../wire/limits.js';
import type { MessageRef } from '../../api.js';
import type { Tx } from '../../client-store.js';
import { chunksOf, groupBy } from '../../concurrency.js';
import type { Received } from '../../inbox/work.js';
import { check, is } from '../../input.js';
import { RECEIPT_MAX_AGE_MS, RECEIPT_QUIET_MS, RETRY_COPY_LIFETIME_MS } from '../../limits.js';
import { queueIfSupported } from '../../outbox/capabilities.js';
import { supports } from '../../pins.js';
import type { Needs } from '../parts.js';
import { OwedReceipts } from './owed.js';
import {
  payloadOf,
  type ReceiptAttempt,
  type ReceiptToSend,
  type ReceiptWatchers,
  sendReceipt,
} from './receipt-send.js';

type Batch = [OwedReceipt, ...OwedReceipt[]];

const keyOf = ({ state, deviceId, account }: OwedReceipt): string => `${state} ${deviceId} ${account}`;

/** The receipts that this device sends. Each stays owed, in the store, until the Relay has it or it is given up. */
export class OutgoingReceipts {
  readonly #owed: OwedReceipts;
  readonly #batches = new Map<string, Subject<OwedReceipt>>();
  readonly #underWay = new Map<ReceiptAttempt, Batch>();
  #isOpen = true;
  #isConnected = false;

  constructor(
    private readonly parts: Needs<
      'self' | 'config' | 'runtime' | 'store' | 'events' | 'hooks' | 'call' | 'report' | 'outbox'
    >,
    connection$: Observable<ConnectionState>,
  ) {
    this.#owed = new OwedReceipts(parts);
    parts.outbox.define({
      'sibling-receipt': {
        lifetimeMs: RETRY_COPY_LIFETIME_MS,
        waitsForTrust: true,
        isObsolete: ({ blocks }, { accountId }) => blocks.has(accountId),
      },
    });
    connection$.subscribe(({ state }) => {
      this.#isConnected = state === 'connected';
      if (state === 'reconnecting') this.#owed.clearSetAside();
      if (state === 'connected') this.#batchOwed();
    });
    parts.events.identityDecided$.subscribe(() => this.#batchOwed());
  }

  /** Adds a handled message to its sender's batch, if it is to be confirmed. Gives the write that records it as owed. */
  confirm({ content, arrival: { sender } }: Received<'message'>): ((tx: Tx) => void) | undefined {
    const { self, config, store } = this.parts;
    const { account, accountId, deviceId } = sender;
    const isOwn = accountId === self.accountId;
    const isWanted = isOwn
      ? supports(store.read().contacts.get(accountId), deviceId, 'synced')
      : content.wantsReceipt && config.deliveryReceipts !== 'off';
    if (!isWanted || !this.#isOpen) return undefined;
    const { clientMessageId } = content;
    return this.#owe({ account, deviceId, state: isOwn ? 'synced' : 'delivered', clientMessageId });
  }

  /** The same for an edit. Neither app hears of this confirmation. */
  confirmEdit({
    content,
    arrival: {
      sender: { account, deviceId },
    },
  }: Received<'update'>): ((tx: Tx) => void) | undefined {
    const { self, config } = this.parts;
    const isWanted = account === self.account || config.deliveryReceipts !== 'off';
    return isWanted && this.#isOpen
      ? this.#owe({ account, deviceId, state: 'synced', clientMessageId: editId(content.serial) })
      : undefined;
  }

  /**
   * Sends read or viewed receipts at once. It tells how the first tries went: a `pending` error has retries to come.
   * `alsoWrite` joins the commit that records them as owed.
   */
  async mark(state: 'read' | 'viewed', messages: readonly MessageRef[], alsoWrite: (tx: Tx) => void): Promise<void> {
    const { self, store } = this.parts;
    check('messages', messages, is.list);
    const marked = messages.map((message) => {
      check('clientMessageId', message?.clientMessageId, is.text(1, MAX_ID_LENGTH));
      check('sender.deviceId', message.sender?.deviceId, is.integerUpTo(MAX_DEVICE_ID));
      const { sender, clientMessageId } = message;
      return { account: accountName(sender.account), deviceId: sender.deviceId, state, clientMessageId };
    });
    const distinct = groupBy(marked, (mark) => JSON.stringify(mark)).map(([mark]) => mark);
    const receipts = distinct.filter(({ account }) => account !== self.account).map((mark) => this.#owed.create(mark));

    const steps: Promise<unknown>[] = [
      store.write((tx) => {
        for (const owed of receipts) tx.owedReceipts.add(owed, tx.stamp);
        alsoWrite(tx);
      }),
    ];
    for (const same of groupBy(receipts, keyOf)) {
      for (const batch of chunksOf(same, IDS_PER_DELIVERY_RECEIPT) as Batch[]) {
        steps.push(new Promise((resolve, reject) => this.#sendMarks(batch, resolve, reject)));
      }
    }
    await Promise.all(steps);
  }

  /** Sends every waiting batch now. */
  flush(): void {
    for (const batch$ of [...this.#batches.values()]) batch$.complete();
  }

  /** The ends of all delivery receipt sends that are under way. */
  underWay(): Promise<unknown>[] {
    return [...this.#underWay.keys()].map(({ ended }) => ended);
  }

  /** Gives up what waits in a batch or a hook, or comes later. Gives the ends of the sends that are inside their relay call. */
  close(): Promise<unknown>[] {
    this.#isOpen = false;
    if (this.#isConnected) this.#owed.setAsideTaken();
    this.flush();
    return [...this.#underWay].flatMap(([attempt, batch]) => {
      const stage = attempt.stop();
      if (stage === 'in hook') void this.#owed.delete(batch);
      return stage === 'in relay call' ? attempt.ended : [];
    });
  }

  open(): void {
    this.#isOpen = true;
    this.#batchOwed();
  }

  /** For receipts that no new connection will bring back, since the socket stayed up while they failed. */
  retryAllOwed(): void {
    this.#owed.clearSetAside();
    this.#batchOwed();
  }

  #owe(fields: Omit<OwedReceipt, 'id'>): (tx: Tx) => void {
    const receipt = this.#owed.create(fields);
    this.#batch(receipt);
    return (tx) => tx.owedReceipts.add(receipt, tx.stamp);
  }

  #batchOwed(): void {
    try {
      if (this.#isOpen) for (const receipt of this.#owed.takeWaiting()) this.#batch(receipt);
    } catch (error) {
      this.parts.report(error);
    }
  }

  #batch(receipt: OwedReceipt): void {
    const key = keyOf(receipt);
    (this.#batches.get(key) ?? this.#openBatch(key)).next(receipt);
  }

  #openBatch(key: string): Subject<OwedReceipt> {
    const batch$ = new Subject<OwedReceipt>();
    const { runtime, config, report } = this.parts;
    const limits = { quietMs: RECEIPT_QUIET_MS, maxAgeMs: RECEIPT_MAX_AGE_MS, maxSize: IDS_PER_DELIVERY_RECEIPT };
    this.#batches.set(key, batch$);
    batch$.pipe(batchWhenQuiet({ ...limits, scheduler: runtime.scheduler }), take(1)).subscribe((receipts) => {
      const batch = receipts as Batch;
      const { state } = batch[0];
      this.#batches.delete(key);
      if (!this.#isOpen || (state === 'delivered' && config.deliveryReceipts === 'off'))
        return void this.#owed.delete(batch);
      const isMark = state === 'read' || state === 'viewed';
      this.#send(batch, isMark ? {} : { track: (attempt) => this.#track(attempt, batch) }).catch(
        // These are for connection$ and identityChanges$ to tell.
        (error: unknown) =>
          hasCode(error, 'RELAY_UNREACHABLE', 'ACCOUNT_SUSPENDED', 'UNTRUSTED_IDENTITY') || report(error),
      );
    });
    return batch$;
  }

  #sendMarks(batch: Batch, resolve: (sent: unknown) => void, reject: (error: unknown) => void): void {
    let tell = reject;
    const onRetry = (error: unknown): void => (reject(error), void (tell = this.parts.report));
    this.#send(batch, { onRetry }).then(resolve, (error: unknown) => tell(error));
  }

  async #send(batch: Batch, watchers: ReceiptWatchers): Promise<void> {
    const { parts } = this;
    const [{ account, deviceId, state }] = batch;
    const receipt: ReceiptToSend = {
      to: { account, accountId: accountIdOf(account), deviceId },
      state,
      clientMessageIds: batch.map(({ clientMessageId }) => clientMessageId),
      at: Math.floor(parts.runtime.wallNow()),
    };
    if (parts.store.read().blocks.has(receipt.to.accountId)) return this.#owed.delete(batch);
    const call = parts.call();
    try {
      await firstUnlessAborted(sendReceipt(parts, receipt, call, watchers), call.signal);
    } catch (error) {
      const { code, retryable } = asSealstreamError(error);
      if ((retryable && code !== 'HANDLER_FAILED') || code === 'UNTRUSTED_IDENTITY') this.#owed.putBack(batch);
      else void this.#owed.delete(batch);
      // The device that sent the messages is gone, so nobody waits for the receipt.
      if (hasCode(error, 'UNKNOWN_DEVICE', 'UNKNOWN_ACCOUNT')) return;
      throw error;
    }
    await this.#owed.delete(batch, (tx) => this.#copyToSiblings(tx, receipt));
    if (this.#owed.isDueAgain) this.#batchOwed();
  }

  /** The sender's other devices show its messages too, so they learn how far those have come. */
  #copyToSiblings(tx: Tx, receipt: ReceiptToSend): void {
    const { self, store } = this.parts;
    const { account: name, accountId, deviceId: sentBy } = receipt.to;
    if (receipt.state === 'synced') return;
    for (const { deviceId } of tx.contacts.get(accountId)?.devices ?? []) {
      if (deviceId === sentBy) continue;
      const payload = toBase64(payloadOf(self.account, receipt));
      const job = { kind: 'sibling-receipt', serial: store.nextSerial(), accountId, name, deviceId, payload };
      queueIfSupported(this.parts, tx, { ...job, capability: 'siblingReceipts' });
    }
  }

  #track(attempt: ReceiptAttempt, batch: Batch): boolean {
    if (!this.#isOpen) return false;
    this.#underWay.set(attempt, batch);
    void attempt.ended.then(() => this.#underWay.delete(attempt));
    return true;
  }
}
