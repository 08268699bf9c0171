import { defer, filter, finalize, first, fromEvent, identity, map, Observable, tap } from 'rxjs';
import type { Client } from '../client/api.js';
import { invoke, type Member, MEMBER_NAMES, type MemberName, MEMBERS } from '../client/members.js';
import { SealstreamError } from '../core/errors.js';
import type { FollowUp } from './frames.js';
import { BACKLOG_EVENTS, BACKLOG_MESSAGES } from './limits.js';
import { paced } from './paced.js';
import { fieldsOf, type Work } from './values.js';

type Answers = Observable<{ value: unknown; missed?: number }>;
type Serve = (args: readonly unknown[], followUps$: Observable<FollowUp>) => Answers;

export type RequestName = MemberName | 'consume';
export type Served = Record<RequestName, Serve>;

/** The arguments are not checked here, because the client checks those of every caller. */
function serveMember(client: Client, name: MemberName): Serve {
  const { kind, value: valueName, arity = 0 }: Member = MEMBERS[name];
  return (args, followUps$) => {
    const run = (): unknown => invoke(client, name, args.slice(0, arity));
    if (kind === 'command' || kind === 'trigger') return defer(async () => ({ value: await run() }));

    const values$ = (run() as Observable<unknown>).pipe(map(valueName === 'error' ? fieldsOf : identity));
    const credits$ = followUps$.pipe(filter(({ type }) => type === 'credit'));
    if (kind === 'events')
      return values$.pipe(paced(credits$, valueName === 'message' ? BACKLOG_MESSAGES : BACKLOG_EVENTS));
    // Only the latest state matters, so skipped ones are not reported as missed.
    return values$.pipe(
      paced(credits$, 1),
      map(({ value }) => ({ value })),
    );
  };
}

/**
 * Consumes on the page's behalf. Each message is sent as {@link Work}, and its handler ends when the page reports the
 * outcome. Sending `null` aborts the page's handler.
 */
function consume(client: Client, followUps$: Observable<FollowUp>): Answers {
  return new Observable((subscriber) => {
    const offer = (value: Work | null): void => subscriber.next({ value });
    let turns = 0;

    const consumer$ = client.consume((message, { attempt, signal }) => {
      const turn = turns++;
      const withdrawal = fromEvent(signal, 'abort').subscribe(() => offer(null));
      offer({ turn, message, attempt });
      // An Observable finishes at once, where a promise would lose the race with a cancel that follows the answer.
      return followUps$.pipe(
        filter((frame) => frame.type === 'done'),
        first((done) => done.turn === turn),
        tap(({ succeeded }) => {
          if (!succeeded) throw new SealstreamError('HANDLER_FAILED', "The page's handler failed");
        }),
        finalize(() => withdrawal.unsubscribe()),
      );
    });
    return consumer$.subscribe({ error: (error) => subscriber.error(error), complete: () => subscriber.complete() });
  });
}

/** Every request that a page may make. A page cannot close the client. */
export function servedBy(client: Client): Served {
  const members = Object.fromEntries(MEMBER_NAMES.map((name) => [name, serveMember(client, name)]));
  return { ...(members as Record<MemberName, Serve>), consume: (_, followUps$) => consume(client, followUps$) };
}
