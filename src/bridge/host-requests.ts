import {
  concatMap,
  defer,
  filter,
  finalize,
  fromEvent,
  identity,
  map,
  merge,
  mergeMap,
  Observable,
  of,
  takeWhile,
  tap,
} from 'rxjs';
import type { Client, DecryptedEnvelope, Handler } from '../client/api.js';
import { invoke, type Member, type MemberName, MEMBERS } from '../client/members.js';
import { type AheadSwitch, DECLINED, TAKE_AHEAD } from '../client/remote-handler.js';
import { SealstreamError } from '../core/errors.js';
import type { Answered, Done, FollowUp, Request } from './frames.js';
import { BACKLOG_EVENTS, BACKLOG_MESSAGES } from './limits.js';
import { paced } from './paced.js';
import { fieldsOf, type Work } from './values.js';

type Answers = Observable<Answered>;

export type RequestName = MemberName | 'consume';
/** Answers the requests of one page. */
export type Served = (request: Request, followUps$: Observable<FollowUp>) => Answers;

/** Reads a chunk for each credit, so that a page that reads slowly fills nobody's memory. */
function chunksOf(stream: ReadableStream<unknown>, credits$: Observable<unknown>): Answers {
  const reader = stream.getReader();
  const chunks$ = credits$.pipe(
    concatMap(() => reader.read()),
    takeWhile(({ done }) => !done),
    map(({ value }) => ({ value })),
    finalize(() => void reader.cancel().catch(() => undefined)),
  );
  return merge(chunks$, of({ isStream: true }));
}

function command(run: (args: readonly unknown[]) => unknown, request: Request, credits$: Observable<unknown>): Answers {
  const { args, signalIn } = request;
  const cancelled = new AbortController();
  const given = args.map((arg, index) => (index === signalIn ? { ...(arg as object), signal: cancelled.signal } : arg));
  return defer(async () => await run(given)).pipe(
    mergeMap((value) => (value instanceof ReadableStream ? chunksOf(value, credits$) : of({ value }))),
    tap({ unsubscribe: () => cancelled.abort() }),
  );
}

/** The arguments are not checked here, because the client checks those of every caller. */
function serveMember(client: Client, name: MemberName, request: Request, followUps$: Observable<FollowUp>): Answers {
  const { kind, value: valueName, arity = 0 }: Member = MEMBERS[name];
  const run = (args: readonly unknown[]): unknown => invoke(client, name, args.slice(0, arity));
  const credits$ = followUps$.pipe(filter(({ type }) => type === 'credit'));
  if (kind === 'command' || kind === 'trigger') return command(run, request, credits$);

  const values$ = (run(request.args) as Observable<unknown>).pipe(map(valueName === 'error' ? fieldsOf : identity));
  if (kind === 'events')
    return values$.pipe(
      paced(credits$, valueName === 'message' || valueName === 'update' ? BACKLOG_MESSAGES : BACKLOG_EVENTS),
    );
  // Only the latest state matters, so skipped ones are not reported as missed.
  return values$.pipe(
    paced(credits$, 1),
    map(({ value }) => ({ value })),
  );
}

/**
 * Consumes on the page's behalf. Each message is sent as {@link Work}, and its handler ends when the page reports the
 * outcome. Sending `null` aborts the page's handler.
 */
function consume(client: Client, followUps$: Observable<FollowUp>): Answers {
  return new Observable((subscriber) => {
    const offer = (value: Work | null): void => subscriber.next({ value });
    const waiting = new Map<number, (done: Done) => void>();
    let turns = 0;

    // An Observable finishes at once, where a promise would lose the race with a cancel that follows the answer.
    const handler: Handler<DecryptedEnvelope> = (message, context) =>
      new Observable((work) => {
        const { attempt, signal } = context;
        const turn = turns++;
        const isAhead = waiting.size > 0 || undefined;
        waiting.set(turn, ({ succeeded, declined, takesAhead }) => {
          if (!declined) (context as AheadSwitch)[TAKE_AHEAD]?.(!!takesAhead);
          if (succeeded) work.complete();
          else work.error(declined ? DECLINED : new SealstreamError('HANDLER_FAILED', "The page's handler failed"));
        });
        work.add(() => waiting.delete(turn));
        work.add(fromEvent(signal, 'abort').subscribe(() => offer(null)));
        offer({ turn, message, attempt, isAhead });
      });
    subscriber.add(followUps$.subscribe((frame) => frame.type === 'done' && waiting.get(frame.turn)?.(frame)));
    return client
      .consume(handler)
      .subscribe({ error: (error) => subscriber.error(error), complete: () => subscriber.complete() });
  });
}

/** Every request that a page may make. A page cannot close the client. */
export function servedBy(client: Client): Served {
  return (request, followUps$) => {
    if (request.name === 'consume') return consume(client, followUps$);
    if (Object.hasOwn(MEMBERS, request.name))
      return serveMember(client, request.name as MemberName, request, followUps$);
    throw new SealstreamError('UNSUPPORTED', "The bridge's host does not know this request");
  };
}
