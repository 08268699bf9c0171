import { DestroyRef, ErrorHandler, inject, InjectionToken, NgZone } from '@angular/core';
import { isObservable, map, type Observable, ReplaySubject, takeUntil } from 'rxjs';
import type { Client } from '../client/api.js';
import { asSealstreamError, invalidArgument, SealstreamError } from '../core/errors.js';
import { isPromiseLike } from '../core/work.js';

export type ClientFactory = () => Client | PromiseLike<Client> | Observable<Client>;

/** Where the service gets its client. */
export interface ClientSource {
  /** Replays the current client. It errors if the factory failed. */
  readonly client$: Observable<Client>;
  /** Emits, to a late subscriber too, when there is no client to wait for any more: with what to tell a command. */
  readonly ended$: Observable<SealstreamError>;
}

export const CLIENT_SOURCE = new InjectionToken<ClientSource>('provideSealstream()');

/** Runs the factory, in an injection context. Each client is closed when the next one comes or the injector goes. */
export function ownedClients(factory: ClientFactory): ClientSource {
  const zone = inject(NgZone);
  const lifetime = inject(DestroyRef);
  const errors = inject(ErrorHandler, { optional: true });
  const client$ = new ReplaySubject<Client>(1);
  const ended$ = new ReplaySubject<SealstreamError>(1);
  let current: Client | undefined;

  const close = (client?: Client): void =>
    void zone.runOutsideAngular(() => client?.close().catch((error) => errors?.handleError(error)));
  const fail = (error: unknown): void => {
    client$.error(asSealstreamError(error));
    close(current);
    current = undefined;
    errors?.handleError(error);
  };
  const adopt = (client: Client): void => {
    if (typeof client?.consume !== 'function') throw invalidArgument('The factory must give a Sealstream client');
    if (lifetime.destroyed) return close(client);
    if (client === current) return;
    const former = current;
    zone.runOutsideAngular(() => client$.next((current = client)));
    close(former);
  };

  lifetime.onDestroy(() => {
    ended$.next(new SealstreamError('CLIENT_CLOSED', "The service's injector was destroyed"));
    close(current);
  });
  zone.runOutsideAngular(() => {
    try {
      const made = factory();
      // A promise is followed past the injector's end, since a client that comes too late must still be closed.
      if (isObservable(made)) made.pipe(takeUntil(ended$), map(adopt)).subscribe({ error: fail });
      else if (isPromiseLike(made)) made.then(adopt).then(undefined, fail);
      else adopt(made);
    } catch (error) {
      fail(error);
    }
  });
  return { client$, ended$ };
}
