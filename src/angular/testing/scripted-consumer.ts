import { catchError, defer, EMPTY, finalize, first, map, mergeMap, type Observable, repeat, tap } from 'rxjs';
import type { Client, DecryptedEnvelope, Handler } from '../../client/api.js';
import { check, is } from '../../client/input.js';
import { SealstreamError } from '../../core/errors.js';
import { runWork } from '../../core/work.js';
import type { Delivery, Script } from './script.js';

function deliver(
  { inbox$, messages$, faults$ }: Script,
  { message, attempt, resolve, reject }: Delivery,
  client: Client,
  handler?: Handler<DecryptedEnvelope>,
): Observable<DecryptedEnvelope> {
  const controller = new AbortController();
  let running = true;
  const ended = (): void => {
    running = false;
    inbox$.next(inbox$.value.slice(1));
  };
  return runWork(() => handler?.(message, { client, attempt, signal: controller.signal })).pipe(
    tap({ next: ended, error: ended, finalize: () => running && controller.abort() }),
    map(() => {
      messages$.next(message);
      resolve();
      return message;
    }),
    catchError((cause: unknown) => {
      const details = { cause, messageId: message.id, retryable: true };
      faults$.next(new SealstreamError('HANDLER_FAILED', 'The message handler failed', details));
      reject(cause);
      return EMPTY;
    }),
  );
}

/** `consume`, by the real client's rules: one consumer, one message at a time, and none lost when it leaves. */
export function scriptedConsume(script: Script, client: () => Client): Client['consume'] {
  let taken = false;
  return (handler) =>
    defer(() => {
      if (handler !== undefined) check('handler', handler, is.callable);
      if (taken) throw new SealstreamError('CONSUMER_EXISTS', 'The client has a consumer already');
      taken = true;
      return script.inbox$.pipe(
        map(([oldest]) => oldest),
        first((oldest) => oldest !== undefined),
        mergeMap((oldest) => deliver(script, oldest, client(), handler)),
        // A turn between messages, so that a long script does not grow the stack.
        repeat({ delay: () => Promise.resolve() }),
        finalize(() => (taken = false)),
      );
    });
}
