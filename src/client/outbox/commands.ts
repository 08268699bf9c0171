import { filter, Observable, startWith, Subscription } from 'rxjs';
import { asSealstreamError, hasCode, invalidArgument, SealstreamError, withDetails } from '../../core/errors.js';
import type { Body, Client, Recipient, SendOptions, SendResult, SendStatus } from '../api.js';
import { callingHook } from '../hooks.js';
import { check, is } from '../input.js';
import { laneOf, outboxFull } from './admit.js';
import { clientMessageIdOf, type Draft, readDraft } from './draft.js';
import { ephemeralLaneOf, ephemeralSender } from './ephemeral.js';
import type { Outbox } from './outbox.js';
import type { Postal } from './postal.js';
import { lanes } from './queue.js';

/** Bodies wait in memory until the store has them. Calls that are never awaited stop here, not at the memory limit. */
const MAX_UNSTORED_BYTES = 256 * 1024 * 1024;

function refusing(clientMessageId: string): (thrown: unknown) => Promise<never> {
  return (thrown) => {
    const error = asSealstreamError(thrown);
    return Promise.reject(error.clientMessageId === clientMessageId ? error : withDetails(error, { clientMessageId }));
  };
}

/** The client's commands and events about its sends. `wake` readies a stopped client, or throws if it cannot send. */
export function sendCommands(
  postal: Postal,
  outbox: Outbox,
  wake: () => void,
): Pick<Client, 'send' | 'enqueue' | 'outbox$' | 'sendStatus'> {
  const { statusChanged$ } = postal.facts;
  const sendEphemeral = ephemeralSender(postal);
  const unstored = { count: 0, bytes: 0 };

  function inMemory<T>(draft: Draft, task: (own: Draft) => Promise<T>): Promise<T> {
    const { size, body } = draft;
    if (unstored.count >= postal.config.maxPendingSends || unstored.bytes + size > MAX_UNSTORED_BYTES)
      throw outboxFull();
    unstored.count++;
    unstored.bytes += size;
    // Bytes are copied, since the caller may change them before the outbox gets to them.
    return task(typeof body === 'string' ? draft : { ...draft, body: new Uint8Array(body) }).finally(() => {
      unstored.count--;
      unstored.bytes -= size;
    });
  }

  /** A lane that waits for a hook cannot serve a send that a hook waits for. */
  function refuseDeadlock(...needed: string[]): void {
    if (callingHook(postal)?.lane === undefined || !needed.some((lane) => postal.lanesInHook.has(lane))) return;
    throw new SealstreamError(
      'REENTRANT_CALL',
      'This send() would wait for the onMessageEncrypted hook that calls it. Use enqueue()',
    );
  }

  function command<T>(
    run: (draft: Draft) => Promise<T>,
  ): (to: Recipient, body: Body, options?: SendOptions) => Promise<T> {
    // Not async: a suspended frame would keep the body in memory until its send ends.
    return (to, body, options) => {
      const clientMessageId = clientMessageIdOf(postal, options);
      const refuse = refusing(clientMessageId);
      try {
        const draft = readDraft(postal, clientMessageId, to, body, options);
        wake();
        return run(draft).catch(refuse);
      } catch (error) {
        return refuse(error);
      }
    };
  }

  return {
    send: command((draft) => {
      if (draft.ephemeral) {
        refuseDeadlock(ephemeralLaneOf(draft));
        return inMemory(draft, sendEphemeral);
      }
      refuseDeadlock(laneOf(draft.to), lanes.account(postal.self.accountId));
      return new Promise<SendResult>(
        (follow, reject) => void inMemory(draft, (own) => outbox.admit(own, follow)).catch(reject),
      );
    }),

    enqueue: command(async (draft) => {
      if (draft.ephemeral)
        throw invalidArgument('An ephemeral message is never stored, so it cannot be enqueued. Use send()');
      await inMemory(draft, (own) => outbox.admit(own));
      return { clientMessageId: draft.clientMessageId };
    }),

    outbox$: statusChanged$.asObservable(),

    sendStatus: (clientMessageId) =>
      new Observable<SendStatus>((subscriber) => {
        check('clientMessageId', clientMessageId, is.string);
        const status = new Subscription();
        const changes$ = statusChanged$.pipe(filter((changed) => changed.clientMessageId === clientMessageId));
        // Read in the store's own order, so that no change is missed, repeated, or shown before it is on disk.
        postal
          .transact((tx) => {
            const state = tx.sends.find(clientMessageId)?.state;
            tx.afterCommit(() =>
              status.add(
                (state ? changes$.pipe(startWith({ clientMessageId, state })) : changes$).subscribe(subscriber),
              ),
            );
          })
          .catch((error: unknown) =>
            hasCode(error, 'CLIENT_CLOSED') ? subscriber.complete() : subscriber.error(error),
          );
        return status;
      }),
  };
}
