import { type Foreseen, isPairwiseCiphertext } from '../../crypto/ciphertext.js';
import { type OpenedEnvelope, openEnvelope } from '../../crypto/envelopes.js';
import type { SessionCopy } from '../../crypto/key-storage.js';
import type { Offload } from '../../crypto/offload/tasks.js';
import { THREADS } from '../../crypto/offload/threads.js';
import { QUEUE_CAPACITY } from '../../mailbox/limits.js';
import type { MailboxMessage } from '../../wire/mailbox.js';
import type { Context, Tx } from '../context.js';

/** For each message of a batch: its envelope, if that has been opened. */
type Envelopes = readonly (OpenedEnvelope | undefined)[];

/** The decryptions of a batch, under way on copies of its sessions. */
interface Decrypting {
  readonly sessions: readonly SessionCopy[];
  readonly results: AsyncIterator<Foreseen | undefined, void>;
}

/** What has been done for a batch before its store operation. */
export interface HeadStart {
  readonly envelopes: Envelopes;
  readonly decrypting?: Decrypting;
}

/** A handler that answers its messages moves their sessions on, and so spoils what is decrypted meanwhile. */
const BATCHES_SKIPPED_ONCE_SPOILED = 8;
/** A batch of longer ones could fill the small heap of a thread. */
const LONGEST_ENVELOPE = 64 * 1024;

const isPairwise = (envelope?: OpenedEnvelope): envelope is OpenedEnvelope =>
  !!envelope && isPairwiseCiphertext(envelope.ciphertext);

/**
 * Has other threads do the crypto of a backlog while this one does the rest. It is only ever a head start: where it
 * gives nothing, or what no longer holds, `ingest` does the work as if it were not there.
 */
export class ReadAhead {
  #next: { readonly messages: readonly MailboxMessage[]; readonly headStart: Promise<HeadStart> } | undefined;
  #batchesToSkip = 0;

  constructor(
    private readonly context: Context,
    private readonly offload: Offload,
    private readonly waiting: () => readonly MailboxMessage[],
  ) {}

  /** Starts on the messages that wait behind the running batch, once they are a whole batch. */
  lookAhead(): void {
    const messages = this.waiting();
    if (messages.length === QUEUE_CAPACITY)
      this.#next ??= { messages, headStart: this.context.runtime.hold(this.#begin(messages)) };
  }

  async headStartFor(batch: readonly MailboxMessage[]): Promise<HeadStart> {
    const next = this.#next;
    this.#next = undefined;
    if (next?.messages.length === batch.length && next.messages.every((message, at) => message === batch[at]))
      return next.headStart;
    return { envelopes: batch.length > 1 ? await this.context.runtime.hold(this.#open(batch)) : [] };
  }

  /** Gives the envelopes of a batch one by one, each with its decryption if there is one. */
  async *envelopes(tx: Tx, { envelopes, decrypting }: HeadStart): AsyncGenerator<OpenedEnvelope | undefined, void> {
    const isSpoiled = decrypting && !tx.sessions.areAt(decrypting.sessions);
    if (isSpoiled) this.#batchesToSkip = BATCHES_SKIPPED_ONCE_SPOILED;
    const { results } = decrypting && !isSpoiled ? decrypting : this.#decrypt(tx, envelopes);
    for (const envelope of envelopes) {
      if (isPairwise(envelope)) envelope.ciphertext.foreseen = (await results.next()).value ?? undefined;
      yield envelope;
    }
  }

  async #begin(messages: readonly MailboxMessage[]): Promise<HeadStart> {
    const envelopes = await this.#open(messages);
    if (this.#batchesToSkip > 0) {
      this.#batchesToSkip--;
      return { envelopes };
    }
    const decrypting = await this.context.transact((tx) => this.#decrypt(tx, envelopes)).catch(() => undefined);
    return { envelopes, decrypting };
  }

  /** Opening needs no session, so the threads share the sealed envelopes. */
  async #open(messages: readonly MailboxMessage[]): Promise<Envelopes> {
    const { self, local, certificates } = this.context;
    const unsealed = new Map<MailboxMessage, OpenedEnvelope | undefined>();
    const sealed = messages.filter(({ sender, envelope }) => !sender && envelope.length <= LONGEST_ENVELOPE);
    const shares = Array.from({ length: THREADS }, (_, share) => sealed.filter((_, at) => at % THREADS === share));
    await Promise.all(
      shares.map(async (share) => {
        // Fields are picked, since an unknown one may be nested too deeply to be copied.
        const items = share.map(({ messageId, envelope, enqueuedAt }) => ({ messageId, envelope, enqueuedAt }));
        let at = 0;
        for await (const envelope of this.offload('unseal', self, { trustRoot: self.trustRoot, items }))
          unsealed.set(share[at++] as MailboxMessage, envelope);
      }),
    );
    return Promise.all(
      messages.map(async (message) =>
        message.sender ? openEnvelope(local, certificates, message).catch(() => undefined) : unsealed.get(message),
      ),
    );
  }

  #decrypt(tx: Tx, envelopes: Envelopes): Decrypting {
    const items = envelopes.filter(isPairwise);
    const sessions = [...new Set(items.flatMap(({ sender }) => tx.sessions.copy(sender) ?? []))];
    return { sessions, results: this.offload('decrypt', this.context.self, { sessions, items }) };
  }
}
