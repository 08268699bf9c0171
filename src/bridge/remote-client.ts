import * as t from 'io-ts';
import {
  connect,
  count,
  distinctUntilChanged,
  distinctUntilKeyChanged,
  endWith,
  map,
  merge,
  type Observable,
  of,
  Subject,
  takeUntil,
} from 'rxjs';
import type { Body, Client, Group, MessageRef, Recipient, SendOptions } from '../client/api.js';
import { asSealstreamError, invalidArgument, type SealstreamError, withDetails } from '../core/errors.js';
import { checked, type Codec } from '../wire/codec.js';
import type { RequestName } from './host-requests.js';
import { consumeIn, type WorkLog } from './page-consumer.js';
import { call, inEachSession, type Sessions, watchIn } from './page-requests.js';
import type { Session } from './page-session.js';
import * as values from './values.js';

/**
 * A client at the far end of a bridge. Its subscriptions carry on after a reconnect, and meanwhile `connection$` gives
 * the reason `bridge`. A command waits up to 12 s for the bridge, and is never sent twice.
 */
export interface RemoteClient extends Client {
  /** Closes this page's bridge, and completes its observables. The host's client goes on. */
  close(): Promise<void>;
}

type ConnectionState = t.TypeOf<typeof values.connectionState>;

const nothing = checked<void>('nothing', (value) => value === undefined);
const maybeGroup = checked<Group | undefined>('group', (value) => nothing.is(value) || values.group.is(value));

/** Apps pass whole messages, whose bodies need not travel back. What is no list is left for the client to refuse. */
function refsOf(messages: readonly MessageRef[]): unknown {
  if (!Array.isArray(messages)) return messages;
  return messages.map((m?: MessageRef) => ({
    sender: m?.sender,
    clientMessageId: m?.clientMessageId,
    groupId: m?.groupId,
  }));
}

export function remoteClient({ account, deviceId }: Session, sessions$: Sessions, close: () => void): RemoteClient {
  const log: WorkLog = { handledIds: new Set() };
  const pageFaults$ = new Subject<SealstreamError>();
  const report = (fault: SealstreamError): void => pageFaults$.next(fault);

  const watch = <T>(codec: Codec<T>, ...request: [RequestName, ...unknown[]]): Observable<T> =>
    inEachSession(sessions$, (session) => watchIn(session, request, codec, report));
  const ask = <T>(codec: Codec<T>, ...request: [RequestName, ...unknown[]]): Promise<T> =>
    call(sessions$, request, codec);

  /** The page chooses the id, so that it can find out what became of a send whose answer was lost. */
  const post =
    <T>(codec: Codec<T>, name: RequestName) =>
    async (to: Recipient, body: Body, options: SendOptions = {}): Promise<T> => {
      if (typeof options !== 'object' || !options) throw invalidArgument('The options of a send must be an object');
      const { clientMessageId = crypto.getRandomValues(new BigUint64Array(2)).join('-') } = options;
      return ask(codec, name, to, body, { ...options, clientMessageId }).catch((error) => {
        throw withDetails(asSealstreamError(error), { clientMessageId });
      });
    };

  const faultOf = (fields: values.ErrorFields): SealstreamError => {
    const isOurs = fields.code === 'HANDLER_FAILED' && fields.messageId === log.lastFailure?.messageId;
    return values.errorOf(fields, isOurs ? log.lastFailure?.cause : undefined);
  };

  const client: RemoteClient = {
    account,
    deviceId,
    consume: (handler) => {
      if (handler !== undefined && typeof handler !== 'function') throw invalidArgument('A handler must be a function');
      return inEachSession(sessions$, (session) => consumeIn(session, client, log, handler));
    },
    messages$: watch(values.envelope, 'messages$'),
    ephemeral$: watch(values.envelope, 'ephemeral$'),
    receipts$: watch(values.receipt, 'receipts$'),
    outbox$: watch(values.sendStatus, 'outbox$'),
    sendStatus: (id) => watch(values.sendStatus, 'sendStatus', id).pipe(distinctUntilKeyChanged('state')),
    connection$: inEachSession<ConnectionState>(
      sessions$,
      (session) => watchIn(session, ['connection$'], values.connectionState, report),
      of({ state: 'reconnecting', reason: 'bridge' }),
    ).pipe(
      endWith<ConnectionState, [ConnectionState]>({ state: 'stopped', reason: 'bridge' }),
      // A client that was closed has said why it stopped already.
      distinctUntilChanged((last, next) => last.state === next.state && next.reason === 'bridge'),
    ),
    diagnostics$: watch(values.diagnostics, 'diagnostics$'),
    identityChanges$: watch(values.identityChange, 'identityChanges$'),
    faults$: watch(values.errorFields, 'faults$').pipe(
      map(faultOf),
      connect((faults$) => merge(faults$, pageFaults$.pipe(takeUntil(faults$.pipe(count()))))),
    ),
    groups: {
      changes$: watch(values.group, 'groups.changes$'),
      create: (options) => ask(values.group, 'groups.create', options),
      get: (id) => ask(maybeGroup, 'groups.get', id),
      list: () => ask(t.readonlyArray(values.group), 'groups.list'),
      addMembers: (id, accounts) => ask(values.group, 'groups.addMembers', id, accounts),
      removeMembers: (id, accounts) => ask(values.group, 'groups.removeMembers', id, accounts),
      leave: (id) => ask(nothing, 'groups.leave', id),
    },
    devices: {
      createLinkCode: () => ask(t.string, 'devices.createLinkCode'),
      list: () => ask(t.readonlyArray(values.device), 'devices.list'),
      remove: (id) => ask(nothing, 'devices.remove', id),
    },
    send: post(values.sendResult, 'send'),
    enqueue: post(t.type({ clientMessageId: t.string }), 'enqueue'),
    markRead: (messages) => ask(nothing, 'markRead', refsOf(messages)),
    markViewed: (messages) => ask(nothing, 'markViewed', refsOf(messages)),
    discard: (id) => ask(nothing, 'discard', id),
    safetyNumber: (name) => ask(t.string, 'safetyNumber', name),
    trustIdentity: (change) => ask(nothing, 'trustIdentity', change),
    rejectIdentity: (change) => ask(nothing, 'rejectIdentity', change),
    startRelaySubscription: () => void ask(nothing, 'startRelaySubscription').catch(report),
    startRetryRequestSubscription: () => void ask(nothing, 'startRetryRequestSubscription').catch(report),
    stopRelaySubscription: () => ask(nothing, 'stopRelaySubscription'),
    stop: () => ask(nothing, 'stop'),
    close: () => Promise.resolve(close()),
  };
  return client;
}
