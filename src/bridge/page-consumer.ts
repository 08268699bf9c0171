import { catchError, defer, EMPTY, Observable, switchMap, tap } from 'rxjs';
import type { Client, DecryptedEnvelope, Handler } from '../client/api.js';
import { runWork } from '../core/work.js';
import { REMEMBERED_MESSAGES } from './limits.js';
import { decoded } from './page-requests.js';
import type { Session } from './page-session.js';
import { work, type Work } from './values.js';

/** What a page knows of its own work, across sessions and consumers. */
export interface WorkLog {
  /** Oldest first. If the bridge breaks before the host hears of a success, the host offers that message again. */
  readonly handledIds: Set<string>;
  /** What the handler threw stays in the page, to be the cause of the host's fault. */
  lastFailure?: { readonly messageId?: string; readonly cause: unknown };
}

function remember({ handledIds }: WorkLog, id: string): void {
  handledIds.add(id);
  if (handledIds.size > REMEMBERED_MESSAGES) handledIds.delete(handledIds.values().next().value as string);
}

/** Emits when the handler has succeeded. Unsubscribing before it has ended aborts its signal. */
function run(client: Client, handler: Handler<DecryptedEnvelope>, { message, attempt }: Work): Observable<unknown> {
  const controller = new AbortController();
  let running = true;
  const ended = (): void => void (running = false);
  return runWork(() => handler(message, { client, attempt, signal: controller.signal })).pipe(
    tap({ next: ended, error: ended, finalize: () => running && controller.abort() }),
  );
}

/** Takes the host's messages one at a time, and tells it how the work on each ended. */
export function consumeIn(
  session: Session,
  client: Client,
  log: WorkLog,
  handler: Handler<DecryptedEnvelope> = () => undefined,
): Observable<DecryptedEnvelope> {
  return new Observable((subscriber) => {
    // The emission may be the work, so the host is told after it. But a subscriber such as take(1) leaves during the
    // emission, and then the host must hear of the success before it hears of the leaving.
    const owed: (() => void)[] = [];
    const settle = (): void => owed.pop()?.();
    subscriber.add(settle);

    const handle = (id: number, offered: Work): Observable<unknown> => {
      const { message, turn } = offered;
      const done = (succeeded: boolean): void => session.tell({ type: 'done', id, turn, succeeded });
      if (log.handledIds.has(message.id)) return defer(() => [done(true)]);
      return run(client, handler, offered).pipe(
        tap(() => {
          remember(log, message.id);
          owed.push(() => done(true));
          subscriber.next(message);
          settle();
        }),
        catchError((cause: unknown) => {
          log.lastFailure = { messageId: message.id, cause };
          return [done(false)];
        }),
      );
    };

    return session
      .request('consume', [])
      .pipe(switchMap(({ id, value }) => (value === null ? EMPTY : handle(id, decoded(work, 'consume', value)))))
      .subscribe({ error: (error) => subscriber.error(error), complete: () => subscriber.complete() });
  });
}
