import { type Observable, Subject } from 'rxjs';
import { asSealstreamError, SealstreamError, withDetails } from '../../core/errors.js';
import { RecentMap } from '../../core/recent-map.js';
import { isPromiseLike } from '../../core/work.js';
import { DEFERRED, type MailboxEngine, type MailboxOptions } from '../../mailbox/contract.js';
import { PAGE_MESSAGES } from '../../wire/limits.js';
import type { MailboxMessage } from '../../wire/mailbox.js';
import { clientStopped } from '../activity.js';
import type { DecryptedEnvelope, Receipt } from '../api.js';
import type { Context } from '../context.js';
import type { GroupSync } from '../groups/sync.js';
import { runHook } from '../hooks.js';
import { check, is } from '../input.js';
import { breathe } from '../queues.js';
import { relayReceiptListener } from '../receipts/incoming.js';
import type { OutgoingReceipts } from '../receipts/outgoing.js';
import type { Intake } from './accept.js';
import { Consumer } from './consumer.js';
import { DoneList } from './done-list.js';
import { readEphemeral } from './ephemeral.js';
import { HandOff } from './hand-off.js';
import { ingest } from './ingest.js';
import { perform } from './perform.js';
import { ReadAhead } from './read-ahead.js';
import { readWork } from './work.js';

export interface Inbox {
  /** What the mailbox calls. */
  readonly work: MailboxOptions &
    Required<Pick<MailboxOptions, 'onReceipt' | 'onEphemeral' | 'prepareBatch' | 'commitBatch'>>;
  readonly consumer: Consumer;
  readonly handOff: HandOff;
  readonly done: DoneList;
  readonly ephemeral$: Observable<DecryptedEnvelope>;
  readonly receipts$: Observable<Receipt>;
  /** The id under which the app knows a message of the last batches. */
  readonly messageIdOf: (relayId: string) => string;
  readonly discard: (messageId: string) => Promise<void>;
  readonly complete: () => void;
}

/** The way in: unseal, decrypt, commit, hand off, record as done. */
export function createInbox(
  context: Context,
  groupSync: GroupSync,
  receipts: OutgoingReceipts,
  waiting: MailboxEngine['waiting'],
): Inbox {
  const { hooks } = context.config;
  const ephemeral$ = new Subject<DecryptedEnvelope>();
  const receipts$ = new Subject<Receipt>();
  const consumer = new Consumer(context);
  const done = new DoneList(context);
  const performers = { consumer, groupSync, receipts, announceReceipt, isPaused: () => handOff.isPaused };
  const handOff: HandOff = new HandOff(
    context,
    done,
    () => consumer.isPresent,
    (work, attempt) => perform(context, performers, work, attempt),
  );
  const readAhead = context.offload && new ReadAhead(context, context.offload, waiting);
  const messageIds = new RecentMap<string, string>(2 * PAGE_MESSAGES);
  let batch = new Map<string, Intake>();

  consumer.attached$.subscribe(() => handOff.sweep());
  context.facts.identityTrusted$.subscribe(() => handOff.sweep());

  async function announceReceipt(receipt: Receipt, attempt: number): Promise<void> {
    if (hooks.onReceipt)
      await runHook(context, { name: 'onReceipt', handler: hooks.onReceipt, value: receipt, attempt });
    receipts$.next(receipt);
  }

  /** The client does not wait for these two hooks, and goes on whatever they do. */
  function bracket(name: 'onBatchStart' | 'onBatchEnd'): void {
    const failed = (cause: unknown): void =>
      context.report(new SealstreamError('HANDLER_FAILED', `${name} failed`, { cause }));
    try {
      const result: unknown = hooks[name]?.();
      if (isPromiseLike(result)) result.then(undefined, failed);
    } catch (cause) {
      failed(cause);
    }
  }

  async function takeIn(messages: readonly MailboxMessage[], intakes: Map<string, Intake>): Promise<void> {
    const headStart = await readAhead?.headStartFor(messages);
    await context.transact(async (tx) => {
      const envelopes = headStart && readAhead?.envelopes(tx, headStart);
      for (const [index, message] of messages.entries()) {
        await breathe(context.runtime, index);
        const intake = await ingest(context, tx, message, { opened: (await envelopes?.next())?.value ?? undefined });
        tx.afterCommit(() => {
          intakes.set(message.messageId, intake);
          if (intake.messageId) messageIds.set(message.messageId, intake.messageId);
          if (intake.work && intake.isNew && intakes === batch) handOff.reserved.add(intake.work.seq);
        });
      }
      readAhead?.lookAhead();
    });
  }

  const work: Inbox['work'] = {
    completed$: done.completed$,
    onBatchStart: () => bracket('onBatchStart'),
    async prepareBatch(messages) {
      const intakes = (batch = new Map<string, Intake>());
      try {
        await takeIn(messages, intakes);
      } catch {
        // One damaged row must not hold back the rest of the batch, so each message gets an operation of its own.
        const alone = (message: MailboxMessage): Promise<unknown> =>
          takeIn([message], intakes).catch((failure: unknown) => intakes.set(message.messageId, { failure }));
        await Promise.all(messages.map(alone));
      }
    },
    async onEnvelope({ messageId }) {
      const intake = batch.get(messageId);
      if (intake?.failure) {
        const fault = withDetails(asSealstreamError(intake.failure), { messageId });
        context.report(fault);
        throw fault;
      }
      const isDone = intake && !intake.parked && (!intake.work || (await handOff.offer(intake.work)));
      return isDone ? undefined : DEFERRED;
    },
    commitBatch() {
      readAhead?.lookAhead();
      return done.commit();
    },
    onBatchEnd() {
      batch = new Map();
      handOff.reserved.clear();
      handOff.carryOn();
      bracket('onBatchEnd');
    },
    onReceipt: relayReceiptListener(context, announceReceipt),
    async onEphemeral(message) {
      const envelope = await readEphemeral(context, message);
      if (handOff.isPaused) throw clientStopped();
      if (hooks.onEphemeral)
        await runHook(context, { name: 'onEphemeral', handler: hooks.onEphemeral, value: envelope });
      ephemeral$.next(envelope);
    },
  };

  return {
    work,
    consumer,
    handOff,
    done,
    ephemeral$: ephemeral$.asObservable(),
    receipts$: receipts$.asObservable(),
    messageIdOf: (relayId) => messageIds.get(relayId) ?? relayId,
    async discard(messageId) {
      check('messageId', messageId, is.string);
      const row = await context.transact(({ inbox }) => inbox.pendingMessage(messageId));
      if (row) done.add(row.seq, readWork(row)?.arrival.relayId);
      await done.commit();
    },
    complete() {
      consumer.complete();
      ephemeral$.complete();
      receipts$.complete();
    },
  };
}
