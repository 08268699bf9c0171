import { defer, filter, finalize, first, fromEvent, map, Observable, tap } from 'rxjs';
import type { Client } from '../client/api.js';
import { SealstreamError } from '../core/errors.js';
import type { FollowUp } from './frames.js';
import { BACKLOG_EVENTS, BACKLOG_MESSAGES } from './limits.js';
import { paced } from './paced.js';
import { fieldsOf, type Work } from './values.js';

type Values = Observable<{ value: unknown; missed?: number }>;
type Serve = (args: readonly unknown[], followUps$: Observable<FollowUp>) => Values;

/** The arguments go to the client as they came: it checks those of every caller. */
function command(run: (...args: never[]) => unknown): Serve {
  return (args) => defer(async () => ({ value: await run(...(args as never[])) }));
}

function stream(backlog: number, open: (...args: never[]) => Observable<unknown>): Serve {
  return (args, followUps$) =>
    open(...(args as never[])).pipe(paced(followUps$.pipe(filter(({ type }) => type === 'credit')), backlog));
}

/** Only the latest state matters, so skipping an older one is no loss to report. */
function state(open: () => Observable<unknown>): Serve {
  return (args, followUps$) => stream(1, open)(args, followUps$).pipe(map(({ value }) => ({ value })));
}

/**
 * The page's handler, as the client's: each message goes out as {@link Work}, and its work lasts until the page says
 * how it ended. `null` withdraws it.
 */
function consume(client: Client, followUps$: Observable<FollowUp>): Values {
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

/** All that a page may ask for. Closing the client is not among it. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- its keys are the names of the requests
export function servedBy(client: Client) {
  const { groups, devices } = client;
  return {
    consume: (_, followUps$) => consume(client, followUps$),
    messages$: stream(BACKLOG_MESSAGES, () => client.messages$),
    ephemeral$: stream(BACKLOG_MESSAGES, () => client.ephemeral$),
    receipts$: stream(BACKLOG_EVENTS, () => client.receipts$),
    outbox$: stream(BACKLOG_EVENTS, () => client.outbox$),
    sendStatus: stream(BACKLOG_EVENTS, (id) => client.sendStatus(id)),
    identityChanges$: stream(BACKLOG_EVENTS, () => client.identityChanges$),
    faults$: stream(BACKLOG_EVENTS, () => client.faults$.pipe(map(fieldsOf))),
    connection$: state(() => client.connection$),
    diagnostics$: state(() => client.diagnostics$),

    send: command((to, body, options) => client.send(to, body, options)),
    enqueue: command((to, body, options) => client.enqueue(to, body, options)),
    markRead: command((messages) => client.markRead(messages)),
    markViewed: command((messages) => client.markViewed(messages)),
    discard: command((id) => client.discard(id)),
    safetyNumber: command((account) => client.safetyNumber(account)),
    trustIdentity: command((change) => client.trustIdentity(change)),
    rejectIdentity: command((change) => client.rejectIdentity(change)),
    startRelaySubscription: command(() => client.startRelaySubscription()),
    startRetryRequestSubscription: command(() => client.startRetryRequestSubscription()),
    stopRelaySubscription: command(() => client.stopRelaySubscription()),
    stop: command(() => client.stop()),

    'groups.changes$': stream(BACKLOG_EVENTS, () => groups.changes$),
    'groups.create': command((options) => groups.create(options)),
    'groups.get': command((id) => groups.get(id)),
    'groups.list': command(() => groups.list()),
    'groups.addMembers': command((id, accounts) => groups.addMembers(id, accounts)),
    'groups.removeMembers': command((id, accounts) => groups.removeMembers(id, accounts)),
    'groups.leave': command((id) => groups.leave(id)),

    'devices.createLinkCode': command(() => devices.createLinkCode()),
    'devices.list': command(() => devices.list()),
    'devices.remove': command((id) => devices.remove(id)),
  } satisfies Record<string, Serve>;
}

export type Served = ReturnType<typeof servedBy>;
export type RequestName = keyof Served;
