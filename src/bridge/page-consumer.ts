import { catchError, defer, EMPTY, filter, map, Observable, switchMap, tap } from 'rxjs';
import type { Client, DecryptedEnvelope, Handler } from '../client/api.js';
import { runWork } from '../core/work.js';
import { QUICK_HANDLER_MS, REMEMBERED_MESSAGES } from './limits.js';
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

/**
 * Takes the host's messages one at a time, and tells it how the work on each ended. One that comes ahead of its turn is
 * taken only if the one before it has succeeded, and quickly.
 */
export function consumeIn(
  session: Session,
  client: Client,
  log: WorkLog,
  mayTakeAhead: () => boolean,
  handler: Handler<DecryptedEnvelope> = () => undefined,
): Observable<DecryptedEnvelope> {
  return new Observable((subscriber) => {
    // The emission may be the work, so the host is told after it. But a subscriber such as take(1) leaves during the
    // emission, and then the host must hear of the success before it hears of the leaving.
    const owed: (() => void)[] = [];
    const settle = (): void => owed.pop()?.();
    subscriber.add(settle);

    let takesAhead = false;
    let isRunning = false;
    /** A handler that waits for something would decline each message that it is sent ahead. */
    let hasWaited = false;

    const handle = (id: number, offered: Work): Observable<unknown> => {
      const { message, turn } = offered;
      const start = performance.now();
      [takesAhead, isRunning] = [false, true];
      const done = (succeeded: boolean): void => {
        isRunning = false;
        takesAhead = succeeded && !hasWaited && mayTakeAhead() && performance.now() - start < QUICK_HANDLER_MS;
        session.tell({ type: 'done', id, turn, succeeded, takesAhead: takesAhead || undefined });
      };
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

    const accepts = (id: number, { turn, isAhead }: Work): boolean => {
      if (!isAhead || (takesAhead &&= mayTakeAhead())) return true;
      hasWaited ||= isRunning;
      session.tell({ type: 'done', id, turn, succeeded: false, declined: true });
      return false;
    };

    return session
      .request('consume', [])
      .pipe(
        map(({ id, value }) => ({ id, offered: value === null ? undefined : decoded(work, 'consume', value) })),
        filter(({ id, offered }) => !offered || accepts(id, offered)),
        switchMap(({ id, offered }) => (offered ? handle(id, offered) : EMPTY)),
      )
      .subscribe({ error: (error) => subscriber.error(error), complete: () => subscriber.complete() });
  });
}
