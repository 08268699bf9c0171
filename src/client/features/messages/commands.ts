import { asSealstreamError, invalidArgument, SealstreamError, withDetails } from '../../../core/errors.js';
import type { Pointer } from '../../../protocol/attachments.js';
import { messageIdOf } from '../../../protocol/ids.js';
import type { Send } from '../../../store/sends.js';
import { POSTS_PER_REQUEST } from '../../../wire/limits.js';
import type { Body, Messenger, Recipient, SendOptions, SendResult } from '../../api.js';
import type { Tx } from '../../client-store.js';
import { inBatches } from '../../concurrency.js';
import { resultOf, sendCancelled } from '../../outbox/sends.js';
import type { Needs } from '../parts.js';
import { admit, messageJobs, outboxFull } from './admit.js';
import { clientMessageIdOf, type Draft, queueOf, readDraft } from './draft.js';
import { ephemeralQueueOf, ephemeralSender } from './ephemeral.js';

/** Bodies wait in memory until the store has them. Calls that are never awaited stop here, not at the memory limit. */
const MAX_UNSTORED_BYTES = 256 * 1024 * 1024;

interface Admission {
  readonly draft: Draft;
  /** Given the send's outcome as soon as the send is on disk. */
  readonly follow?: (outcome: SendResult | Promise<SendResult>) => void;
}

function refusing(clientMessageId: string): (thrown: unknown) => Promise<never> {
  return (thrown) => {
    const error = asSealstreamError(thrown);
    return Promise.reject(error.clientMessageId === clientMessageId ? error : withDetails(error, { clientMessageId }));
  };
}

/** Makes the attachments of a send safe before it is admitted. */
export interface FileStaging {
  stage(draft: Draft, admit: (pointers: readonly Pointer[]) => Promise<Send>): Promise<Send>;
  /** Calls off the sends of this id that are not admitted yet, and says whether there were any. */
  cancel(clientMessageId: string): Promise<boolean>;
  /** Resolves when every send so far is admitted, or refused. */
  idle(): Promise<unknown>;
  /** Resolves when the files of the sends that have ended are deleted. */
  freed(): Promise<unknown>;
}

export interface Sending {
  readonly members: Pick<Messenger, 'send' | 'enqueue'>;
  /** Resolves when every draft so far is on disk, or refused, but for those whose files are still being encrypted. */
  readonly admitted: () => Promise<unknown>;
}

/** `send()` and `enqueue()`. */
export function sending(
  parts: Needs<
    | 'self'
    | 'config'
    | 'runtime'
    | 'store'
    | 'events'
    | 'hooks'
    | 'call'
    | 'report'
    | 'nextTurn'
    | 'outbox'
    | 'readyToSend'
  >,
  staging: FileStaging,
): Sending {
  const { self, config, runtime, store, hooks, nextTurn, outbox } = parts;
  const sendEphemeral = ephemeralSender(parts);
  const unstored = { count: 0, bytes: 0 };
  let lastAdmission: Promise<unknown> = Promise.resolve();
  outbox.define(messageJobs(parts));

  function outcomeOf(send: Send, queue: string): SendResult | Promise<SendResult> {
    if (!send.finished) return outbox.outcomeOf(send, queue);
    return send.isRetracted && send.state === 'failed' ? Promise.reject(sendCancelled()) : resultOf(parts, send);
  }

  function admitAll(tx: Tx, admissions: readonly Admission[]): (Send | SealstreamError)[] {
    const drafts = admissions.map(({ draft }) => draft);
    return admit(parts, tx, drafts).map((send, index) => {
      const follow = admissions[index]?.follow;
      if (send instanceof SealstreamError) return send;
      const queue = ((send.tally.devices > 0 || send.files) && tx.jobs.queueOf(send.serial)) || queueOf(send.to);
      // Before any later write's effects, one of which may end the send.
      if (follow) tx.afterCommit(() => follow(outcomeOf(send, queue)));
      return send;
    });
  }
  const admitInBatch = inBatches<Admission, Send>({
    maxSize: POSTS_PER_REQUEST,
    nextTurn,
    run: (admissions) => store.write((tx) => admitAll(tx, admissions)),
  });
  const admitNow = (admission: Admission): Promise<Send> => (lastAdmission = admitInBatch(admission));
  const admitOne = ({ draft, follow }: Admission): Promise<Send> =>
    inMemory(draft, () =>
      draft.attachments
        ? staging.stage(draft, (pointers) => admitNow({ draft: { ...draft, pointers }, follow }))
        : admitNow({ draft, follow }),
    );

  function inMemory<T>({ body }: Draft, task: () => Promise<T>): Promise<T> {
    const size = body.bytes.length;
    const running = task();
    unstored.count++;
    unstored.bytes += size;
    return running.finally(() => {
      unstored.count--;
      unstored.bytes -= size;
    });
  }

  /** A queue that waits for a hook cannot serve a send that a hook waits for. */
  function refuseDeadlock(...needed: string[]): void {
    if (hooks.calling()?.queue === undefined || !needed.some((queue) => outbox.deps.queuesInHook.has(queue))) return;
    const message = 'This send() would wait for the onMessageEncrypted hook that calls it. Use enqueue()';
    throw new SealstreamError('REENTRANT_CALL', message);
  }

  function command<T>(
    run: (draft: Draft) => Promise<T>,
  ): (to: Recipient, body: Body, options?: SendOptions) => Promise<T> {
    // Not async: a suspended frame would keep the body in memory until its send ends.
    return (to, body, options) => {
      const now = Math.floor(runtime.wallNow());
      const clientMessageId = clientMessageIdOf(options, now);
      const refuse = refusing(clientMessageId);
      try {
        const draft = readDraft(clientMessageId, now, to, body, options);
        parts.readyToSend();
        // Thrown from here, since an error's stack keeps alive what its functions close over.
        if (unstored.count >= config.maxPendingSends || unstored.bytes + draft.body.bytes.length > MAX_UNSTORED_BYTES)
          throw outboxFull();
        return run(draft).catch(refuse);
      } catch (error) {
        return refuse(error);
      }
    };
  }

  const members: Sending['members'] = {
    send: command((draft) => {
      if (draft.ephemeral) {
        refuseDeadlock(ephemeralQueueOf(draft));
        return inMemory(draft, () => sendEphemeral(draft));
      }
      refuseDeadlock(queueOf(draft.to), self.accountId);
      return new Promise<SendResult>((follow, reject) => void admitOne({ draft, follow }).catch(reject));
    }),

    enqueue: command(async (draft) => {
      if (draft.ephemeral)
        throw invalidArgument('An ephemeral message is never stored, so it cannot be enqueued. Use send()');
      const { clientMessageId, tag } = await admitOne({ draft });
      return { clientMessageId, id: messageIdOf(self, clientMessageId, tag) };
    }),
  };
  return { members, admitted: () => lastAdmission.catch(() => undefined) };
}
