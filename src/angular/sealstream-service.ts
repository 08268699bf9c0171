import { inject, NgZone, type Signal } from '@angular/core';
import {
  catchError,
  defer,
  EMPTY,
  firstValueFrom,
  map,
  merge,
  mergeMap,
  type Observable,
  type ObservedValueOf,
  of,
  Subject,
  switchMap,
  take,
  takeUntil,
} from 'rxjs';
import type {
  Client,
  Conversation,
  Conversations,
  Diagnostics,
  Entry,
  Messenger,
  Recipient,
  SendStatus,
} from '../client/api.js';
import { type FullClient, invoke, MEMBERS, type OwnMembers, withMembers } from '../client/members.js';
import { asSealstreamError, type SealstreamError } from '../core/errors.js';
import { CLIENT_SOURCE } from './client-source.js';
import { keyedSignals, lazySignal } from './state-signals.js';
import { timelineSignal } from './timeline-signal.js';
import { zonesOf } from './zones.js';

type ConnectionState = ObservedValueOf<Client['connection$']>;
type StreamOf<T> = (client: Client) => Observable<T>;

/**
 * The client, for Angular: its observables and commands, and signals for its state. Injecting it takes no message;
 * `consume` does. What is called before the client is there waits for it. Get it from `provideSealstream`.
 */
export class SealstreamService implements Omit<Client, 'account' | 'deviceId' | 'close'> {
  readonly #source = inject(CLIENT_SOURCE);
  readonly #zones = zonesOf(inject(NgZone));
  readonly #ownFaults$ = new Subject<SealstreamError>();
  readonly #failedFactory$ = this.#source.client$.pipe(
    switchMap(() => EMPTY),
    catchError((error) => of(asSealstreamError(error))),
  );
  readonly #connection$ = this.#follow(
    (client) => client.connection$,
    this.#failedFactory$.pipe(map(({ code }): ConnectionState => ({ state: 'stopped', reason: code }))),
  );

  /** Undefined until the client is there. */
  readonly account: Signal<string | undefined> = this.#signal((client) => of(client.account));
  /** Undefined until the client is there. */
  readonly deviceId: Signal<number | undefined> = this.#signal((client) => of(client.deviceId));
  /** `connecting` until the client is there. If the factory failed, `stopped`, with the error's code as the reason. */
  readonly connection: Signal<ConnectionState> = lazySignal(this.#connection$.pipe(this.#zones.toSignal()), {
    state: 'connecting',
  });
  readonly diagnostics: Signal<Diagnostics | undefined> = this.#signal((client) => client.diagnostics$);
  /** How far a send has come, or undefined while that is unknown. A template may call it. */
  readonly status: (clientMessageId: string) => Signal<SendStatus['state'] | undefined> = keyedSignals((id) =>
    this.#follow((client) => client.sendStatus(id).pipe(map(({ state }) => state))).pipe(this.#zones.toSignal()),
  );

  /** The history's conversations, newest first. Empty until they are there. */
  readonly conversationList: Signal<readonly Conversation[]> = lazySignal(
    this.#query((client) => invoke(client, 'conversations.list$', []) as Conversations['list$']),
    [],
  );

  // A member that is only declared gets its value in the constructor, from the table of members.
  declare readonly messages$: Client['messages$'];
  declare readonly ephemeral$: Client['ephemeral$'];
  declare readonly receipts$: Client['receipts$'];
  declare readonly updates$: Messenger['updates$'];
  declare readonly outbox$: Client['outbox$'];
  readonly connection$: Client['connection$'] = this.#connection$.pipe(this.#zones.toApp());
  declare readonly diagnostics$: Client['diagnostics$'];
  declare readonly identityChanges$: Client['identityChanges$'];
  readonly faults$: Client['faults$'] = this.#watch(
    (client) => client.faults$,
    merge(this.#failedFactory$, this.#ownFaults$),
  );
  declare readonly sendStatus: Client['sendStatus'];
  declare readonly blocked$: Messenger['blocked$'];
  declare readonly presence: Messenger['presence'];

  /** Takes messages while it is subscribed, as the client's does. It errors if the factory failed. */
  readonly consume: Client['consume'] = (handler) =>
    this.#source.client$.pipe(
      switchMap((client) => client.consume(handler && ((...args) => this.#zones.work(() => handler(...args))))),
      takeUntil(this.#source.ended$),
      this.#zones.toApp(),
    );

  declare readonly send: Client['send'];
  declare readonly enqueue: Messenger['enqueue'];
  declare readonly cancel: Messenger['cancel'];
  declare readonly deliveryOf: Messenger['deliveryOf'];
  declare readonly react: Messenger['react'];
  declare readonly edit: Messenger['edit'];
  declare readonly retract: Messenger['retract'];
  declare readonly markRead: Client['markRead'];
  declare readonly markViewed: Client['markViewed'];
  declare readonly discard: Client['discard'];
  declare readonly safetyNumber: Client['safetyNumber'];
  declare readonly trustIdentity: Client['trustIdentity'];
  declare readonly rejectIdentity: Client['rejectIdentity'];
  declare readonly block: Messenger['block'];
  declare readonly unblock: Messenger['unblock'];
  declare readonly deleteAccount: Messenger['deleteAccount'];
  declare readonly startRelaySubscription: () => void;
  declare readonly startRetryRequestSubscription: () => void;
  declare readonly stopRelaySubscription: () => Promise<void>;
  declare readonly stop: () => Promise<void>;
  declare readonly attachments: Messenger['attachments'];
  declare readonly conversations: Messenger['conversations'];
  declare readonly groups: Messenger['groups'];
  declare readonly devices: Client['devices'];

  constructor() {
    // `satisfies` fails to compile if the class's type lacks a member that this adds.
    withMembers(this satisfies Omit<FullClient, OwnMembers>, (name, args) => {
      const { kind } = MEMBERS[name];
      const use = (client: Client): unknown => invoke(client, name, args);
      if (kind === 'command') return this.#run(use);
      if (kind === 'trigger')
        return void this.#run(use).catch((error) => this.#ownFaults$.next(asSealstreamError(error)));
      return this.#watch(use as StreamOf<unknown>);
    });
  }

  /**
   * The live timeline of whichever conversation `of` gives. It is empty while that is undefined, or has not loaded yet.
   * Call it in an injection context, with which it ends.
   */
  timeline(
    of: () => Recipient | undefined,
    options: () => { limit?: number; before?: string } = () => ({}),
  ): Signal<readonly Entry[]> {
    return timelineSignal(of, options, (...args) =>
      this.#query((client) => invoke(client, 'conversations.timeline', args) as Observable<readonly Entry[]>),
    );
  }

  /** A signal has no way to fail, so the failure of a query shows on `faults$`. It is then empty until the next client. */
  #query<T>(pick: StreamOf<readonly T[]>): Observable<readonly T[]> {
    // Later, since a query may start while a view is being rendered.
    const fail = (error: unknown): Observable<readonly T[]> => {
      queueMicrotask(() => this.#ownFaults$.next(asSealstreamError(error)));
      return of([]);
    };
    return this.#follow((client) => defer(() => pick(client)).pipe(catchError(fail))).pipe(this.#zones.toSignal());
  }

  /** A failed factory shows in `connection`, `faults$`, `consume` and commands. It need not throw in every async pipe. */
  #follow<T>(pick: StreamOf<T>, own$: Observable<T> = EMPTY): Observable<T> {
    const picked$ = this.#source.client$.pipe(
      catchError(() => EMPTY),
      switchMap(pick),
    );
    return merge(picked$, own$).pipe(takeUntil(this.#source.ended$));
  }

  #watch<T>(pick: StreamOf<T>, own$?: Observable<T>): Observable<T> {
    return this.#follow(pick, own$).pipe(this.#zones.toApp());
  }

  #signal<T>(pick: StreamOf<T>): Signal<T | undefined> {
    return lazySignal<T | undefined>(this.#follow(pick).pipe(this.#zones.toSignal()), undefined);
  }

  #run<T>(command: (client: Client) => T | Promise<T>): Promise<T> {
    const refusal$ = this.#source.ended$.pipe(
      map((error) => {
        throw error;
      }),
    );
    const result$ = merge(refusal$, this.#source.client$).pipe(
      take(1),
      mergeMap(async (client) => command(client)),
    );
    return this.#zones.outside(() => firstValueFrom(result$));
  }
}
