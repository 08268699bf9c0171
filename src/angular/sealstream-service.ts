import { inject, NgZone, type Signal } from '@angular/core';
import {
  catchError,
  EMPTY,
  firstValueFrom,
  ignoreElements,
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
  throwError,
} from 'rxjs';
import type { Client, Diagnostics, SendStatus } from '../client/api.js';
import { asSealstreamError, type SealstreamError } from '../core/errors.js';
import { CLIENT_SOURCE } from './client-source.js';
import { keyedSignals, lazySignal } from './state-signals.js';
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
  readonly #failedStarts$ = new Subject<SealstreamError>();
  readonly #failedFactory$ = this.#source.client$.pipe(
    ignoreElements(),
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

  readonly messages$: Client['messages$'] = this.#watch((client) => client.messages$);
  readonly ephemeral$: Client['ephemeral$'] = this.#watch((client) => client.ephemeral$);
  readonly receipts$: Client['receipts$'] = this.#watch((client) => client.receipts$);
  readonly outbox$: Client['outbox$'] = this.#watch((client) => client.outbox$);
  readonly connection$: Client['connection$'] = this.#connection$.pipe(this.#zones.toApp());
  readonly diagnostics$: Client['diagnostics$'] = this.#watch((client) => client.diagnostics$);
  readonly identityChanges$: Client['identityChanges$'] = this.#watch((client) => client.identityChanges$);
  readonly faults$: Client['faults$'] = this.#watch(
    (client) => client.faults$,
    merge(this.#failedFactory$, this.#failedStarts$),
  );
  readonly sendStatus: Client['sendStatus'] = (id) => this.#watch((client) => client.sendStatus(id));

  /** Takes messages while it is subscribed, as the client's does. It errors if the factory failed. */
  readonly consume: Client['consume'] = (handler) =>
    this.#source.client$.pipe(
      switchMap((client) => client.consume(handler && ((...args) => this.#zones.work(() => handler(...args))))),
      takeUntil(this.#source.ended$),
      this.#zones.toApp(),
    );

  readonly send: Client['send'] = (...args) => this.#run((client) => client.send(...args));
  readonly enqueue: Client['enqueue'] = (...args) => this.#run((client) => client.enqueue(...args));
  readonly markRead: Client['markRead'] = (messages) => this.#run((client) => client.markRead(messages));
  readonly markViewed: Client['markViewed'] = (messages) => this.#run((client) => client.markViewed(messages));
  readonly discard: Client['discard'] = (id) => this.#run((client) => client.discard(id));
  readonly safetyNumber: Client['safetyNumber'] = (account) => this.#run((client) => client.safetyNumber(account));
  readonly trustIdentity: Client['trustIdentity'] = (change) => this.#run((client) => client.trustIdentity(change));
  readonly rejectIdentity: Client['rejectIdentity'] = (change) => this.#run((client) => client.rejectIdentity(change));

  readonly startRelaySubscription = (): void => this.#start((client) => client.startRelaySubscription());
  readonly startRetryRequestSubscription = (): void => this.#start((client) => client.startRetryRequestSubscription());
  readonly stopRelaySubscription = (): Promise<void> => this.#run((client) => client.stopRelaySubscription());
  readonly stop = (): Promise<void> => this.#run((client) => client.stop());

  readonly groups: Client['groups'] = {
    changes$: this.#watch(({ groups }) => groups.changes$),
    create: (options) => this.#run(({ groups }) => groups.create(options)),
    get: (id) => this.#run(({ groups }) => groups.get(id)),
    list: () => this.#run(({ groups }) => groups.list()),
    addMembers: (id, accounts) => this.#run(({ groups }) => groups.addMembers(id, accounts)),
    removeMembers: (id, accounts) => this.#run(({ groups }) => groups.removeMembers(id, accounts)),
    leave: (id) => this.#run(({ groups }) => groups.leave(id)),
  };

  readonly devices: Client['devices'] = {
    createLinkCode: () => this.#run(({ devices }) => devices.createLinkCode()),
    list: () => this.#run(({ devices }) => devices.list()),
    remove: (id) => this.#run(({ devices }) => devices.remove(id)),
  };

  /** A failed factory has its own ways to show. It need not throw in every async pipe too. */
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
    const refusal$ = this.#source.ended$.pipe(mergeMap((error) => throwError(() => error)));
    const result$ = merge(refusal$, this.#source.client$).pipe(
      take(1),
      mergeMap(async (client) => command(client)),
    );
    return this.#zones.outside(() => firstValueFrom(result$));
  }

  #start(command: (client: Client) => void): void {
    this.#run(command).catch((error) => this.#failedStarts$.next(asSealstreamError(error)));
  }
}
