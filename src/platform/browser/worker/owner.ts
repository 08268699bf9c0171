import {
  count,
  defer,
  delay,
  endWith,
  filter,
  ignoreElements,
  map,
  merge,
  NEVER,
  Observable,
  of,
  startWith,
  Subject,
  switchMap,
  takeUntil,
  tap,
} from 'rxjs';
import { type Served, servedBy } from '../../../bridge/host-requests.js';
import { serve } from '../../../bridge/host-session.js';
import type { Encoded } from '../../../bridge/json.js';
import type { Client } from '../../../client/api.js';
import { openClient } from '../../../client/open-client.js';
import type { ClientOptions } from '../../../client/options.js';
import { type OpenStore, storeOver } from '../../../store/store.js';
import { ofType } from '../messages.js';
import { consumerQueue } from './consumer-queue.js';
import { forOwner, type Tab } from './other-tabs.js';
import type { Page, PageFunctions } from './page-functions.js';
import { workerPlatform } from './platform.js';

/** A client closes by itself when its account is deleted. The tab that asked for that gets its answer meanwhile. */
const LAST_ANSWER_MS = 250;

export interface Ownership {
  readonly page: Page;
  readonly functions: PageFunctions;
  readonly options: Omit<ClientOptions, 'store'>;
  readonly openStore: () => OpenStore | Promise<OpenStore>;
  /** Runs `serve` for each other tab that joins before `clientClosed$` emits. It never completes. */
  readonly otherTabs: (
    serve: (tab: Tab) => Observable<unknown>,
    clientClosed$: Observable<unknown>,
  ) => Observable<never>;
}

/** Opens the client and serves it. It emits when the page can connect, and completes when it is closed. */
export function own({ page, functions, options, openStore, otherTabs }: Ownership): Observable<true> {
  const online$ = new Subject<unknown>();
  const consumed$ = new Subject<unknown>();
  const hookReturned$ = page.received$.pipe(filter(ofType('returned')));
  const close$ = page.received$.pipe(filter(ofType('close')));

  async function open(): Promise<Client> {
    const sql = await openStore();
    // Each page starts the subscription if it wants one, so that its wish outlasts the owner.
    const given = { ...options, store: storeOver(() => sql), autoStart: false };
    return openClient(given, workerPlatform(functions, online$, merge(consumed$, hookReturned$)));
  }

  function run(client: Client): Observable<true> {
    const consumeOfNewTab = consumerQueue((handler) =>
      client.consume(handler).pipe(tap((message) => consumed$.next(message))),
    );

    function serveTab({ received$, post }: Tab, wrap = (served: Served) => served): Observable<never> {
      const link = NEVER.pipe(
        startWith({
          received$: received$.pipe(
            filter(ofType('frame')),
            map(({ frame }) => frame),
          ),
          send: (frame: Encoded) => post({ type: 'frame', frame }),
        }),
      );
      return merge(
        serve(client, link, wrap(servedBy({ ...client, consume: consumeOfNewTab() }))),
        received$.pipe(
          filter(ofType('online')),
          tap((event) => online$.next(event)),
        ),
      ).pipe(ignoreElements());
    }

    const trackingHooks =
      (served: Served): Served =>
      (request, followUps$) =>
        new Observable((subscriber) =>
          functions.withinCall(request.hook, () => served(request, followUps$).subscribe(subscriber)),
        );

    const deleted$ = client.connection$.pipe(count());
    // The other tabs are let go first, since closing the client would complete their observables.
    const closed$ = otherTabs(serveTab, deleted$).pipe(
      takeUntil(merge(close$, deleted$.pipe(delay(LAST_ANSWER_MS)))),
      endWith(undefined),
      switchMap(() => client.close()),
    );
    return merge(
      serveTab({ received$: forOwner(page.received$), post: page.post }, trackingHooks),
      of(true as const),
    ).pipe(takeUntil(closed$));
  }

  return defer(open).pipe(takeUntil(close$), switchMap(run));
}
