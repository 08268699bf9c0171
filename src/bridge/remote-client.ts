import {
  distinctUntilChanged,
  distinctUntilKeyChanged,
  endWith,
  map,
  merge,
  type Observable,
  of,
  Subject,
  takeWhile,
} from 'rxjs';
import type { Body, Client, Conversations, MessageRef, Messenger, Recipient, SendOptions } from '../client/api.js';
import { keepUnchangedConversations, keepUnchangedEntries } from '../client/features/conversations/unchanged.js';
import { type MemberName, MEMBERS, type Values, withMembers } from '../client/members.js';
import { asSealstreamError, invalidArgument, type SealstreamError, withDetails } from '../core/errors.js';
import { caller, type CallRules } from './page-commands.js';
import { consumeIn, type WorkLog } from './page-consumer.js';
import { type AnswerTo, inEachSession, type Sessions, watchIn } from './page-requests.js';
import type { Session } from './page-session.js';
import { type ErrorFields, errorOf } from './values.js';

/**
 * A client at the far end of a bridge. Its subscriptions carry on after a reconnect, and meanwhile `connection$` gives
 * the reason `bridge`. A command waits up to 12 s for the bridge, and is never sent twice.
 */
export interface RemoteClient extends Client {
  /** Closes this page's bridge, and completes its observables. The host's client goes on. */
  close(): Promise<void>;
}

type ConnectionState = Values['connection'];

/** Apps pass whole messages, whose bodies need not be sent back. Anything but an array is left for the client to refuse. */
function refsOf(messages: readonly MessageRef[]): unknown {
  if (!Array.isArray(messages)) return messages;
  return messages.map((m?: MessageRef & { id?: string }) => ({
    id: m?.id,
    sender: m?.sender,
    clientMessageId: m?.clientMessageId,
    groupId: m?.groupId,
  }));
}

/** What a page that has more to do with its host than the bridge does can bring along. */
export interface PageSide extends CallRules {
  readonly log?: WorkLog;
  /** Whether a quick consumer may be sent messages ahead of their turn. */
  readonly mayTakeAhead?: () => boolean;
  readonly pageFaults$?: Subject<SealstreamError>;
}

export function remoteClient(
  { account, deviceId }: Session,
  sessions$: Sessions,
  close: () => void,
  side: PageSide = {},
): Messenger & RemoteClient {
  const { log = { handledIds: new Set<string>() }, pageFaults$ = new Subject<SealstreamError>() } = side;
  const send = caller(sessions$, side);
  let openCommands = 0;
  const call: typeof send = (name, args) => (openCommands++, send(name, args).finally(() => openCommands--));
  // A command such as stop() or discard() may change what comes next.
  const mayTakeAhead = (): boolean => openCommands === 0 && !!side.mayTakeAhead?.();
  const report = (fault: SealstreamError): void => pageFaults$.next(fault);

  const watch = <Name extends MemberName>(
    name: Name,
    args: readonly unknown[] = [],
    whileDisconnected$?: Observable<AnswerTo<Name>>,
  ): Observable<AnswerTo<Name>> =>
    inEachSession(sessions$, (session) => watchIn(session, name, args, report), whileDisconnected$);

  const forward = (name: MemberName, args: readonly unknown[]): unknown => {
    const { kind } = MEMBERS[name];
    if (kind === 'command') return call(name, args);
    if (kind === 'trigger') return void call(name, args).catch(report);
    return watch(name, args);
  };

  /** The page chooses the id, so that it can find out what became of a send whose answer was lost. */
  const sendWithId =
    <Name extends 'send' | 'enqueue'>(name: Name) =>
    async (to: Recipient, body: Body, options: SendOptions = {}): Promise<AnswerTo<Name>> => {
      if (typeof options !== 'object' || !options) throw invalidArgument('The options of a send must be an object');
      const { clientMessageId = crypto.getRandomValues(new BigUint64Array(2)).join('-') } = options;
      return call(name, [to, body, { ...options, clientMessageId }]).catch((error) => {
        throw withDetails(asSealstreamError(error), { clientMessageId });
      });
    };

  const faultOf = (fields: ErrorFields): SealstreamError => {
    const isOurs = fields.code === 'HANDLER_FAILED' && fields.messageId === log.lastFailure?.messageId;
    return errorOf(fields, isOurs ? log.lastFailure?.cause : undefined);
  };

  /** The members that need more than forwarding. */
  const own = {
    account,
    deviceId,
    consume: (handler) => {
      if (handler !== undefined && typeof handler !== 'function') throw invalidArgument('A handler must be a function');
      return inEachSession(sessions$, (session) => consumeIn(session, client, log, mayTakeAhead, handler));
    },
    sendStatus: (id) => watch('sendStatus', [id]).pipe(distinctUntilKeyChanged('state')),
    connection$: watch('connection$', [], of({ state: 'reconnecting', reason: 'bridge' })).pipe(
      endWith<ConnectionState, [ConnectionState]>({ state: 'stopped', reason: 'bridge' }),
      // A client that was closed has said why it stopped already.
      distinctUntilChanged((last, next) => last.state === next.state && next.reason === 'bridge'),
    ),
    // The page's own faults never end, so `undefined` marks the end of the host's.
    faults$: merge(pageFaults$, watch('faults$').pipe(map(faultOf), endWith(undefined))).pipe(
      takeWhile((fault) => fault !== undefined),
    ),
    send: sendWithId('send'),
    enqueue: sendWithId('enqueue'),
    markRead: (messages) => call('markRead', [refsOf(messages)]),
    markViewed: (messages) => call('markViewed', [refsOf(messages)]),
    conversations: {
      list$: watch('conversations.list$').pipe(keepUnchangedConversations()),
      timeline: (of, options) =>
        watch('conversations.timeline', options ? [of, options] : [of]).pipe(keepUnchangedEntries()),
    } as Conversations,
    close: () => Promise.resolve(close()),
  } satisfies Partial<Messenger>;
  const client: Messenger & RemoteClient = withMembers(own, forward);
  return client;
}
