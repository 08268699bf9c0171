import {
  BehaviorSubject,
  combineLatest,
  defer,
  endWith,
  filter,
  finalize,
  lastValueFrom,
  type Observable,
  of,
  retry,
  startWith,
  Subject,
  switchMap,
  takeUntil,
  takeWhile,
  throwError,
  timer,
} from 'rxjs';
import { RECONNECT_MS } from '../../../bridge/limits.js';
import type { Session } from '../../../bridge/page-session.js';
import { check, is } from '../../../client/input.js';
import type { FullClient } from '../../../client/members.js';
import type { ClientOptions } from '../../../client/options.js';
import { SECOND_MS } from '../../../core/durations.js';
import { asSealstreamError, hasCode, invalidArgument, SealstreamError, withDetails } from '../../../core/errors.js';
import { doubling } from '../../../operators/retry-with-backoff.js';
import { requirePage, unsupported } from '../requirements.js';
import { AppCode } from './app-code.js';
import { oneWorker } from './one-worker.js';
import { pageClient } from './page-client.js';
import { askForPersistence, isAwake } from './page-events.js';
import { splitOptions } from './sent-options.js';
import { type PageStore, pageStoreOf } from './stores.js';

/** What `createClient` takes in a page. */
export interface BrowserClientOptions extends Omit<ClientOptions, 'relay' | 'proxy' | 'ca'> {
  /** Starts a module worker whose file is `import 'sealstream/worker'`. It is called again when a page resumes. */
  worker: () => Worker;
}

const MAX_RESTART_WAIT_MS = 30 * SECOND_MS;

function checkOptions(options: BrowserClientOptions): void {
  if (typeof options !== 'object' || options === null) throw invalidArgument('The client options must be an object');
  check('worker', options.worker, is.callable);
  if ((options as ClientOptions).relay !== undefined)
    throw unsupported('A page cannot use a custom `relay`. Give the `relayUrl` of a Sealstream Relay');
  if ((options as ClientOptions).proxy ?? (options as ClientOptions).ca)
    throw unsupported('A page cannot set `proxy` or `ca`. The browser uses its own');
}

function take(store: PageStore): void {
  if (store.isTaken)
    throw new SealstreamError('STORE_LOCKED', 'Another client has the store open', { retryable: true });
  store.isTaken = store.spec.kind === 'memory';
}

/**
 * Opens one device of an account in this page. The client runs in a worker, and its keys never leave the browser. Tabs
 * that open the same store share one client.
 */
export async function createClient(options: BrowserClientOptions): Promise<FullClient> {
  requirePage();
  checkOptions(options);
  const { worker: startWorker, store: given, ...rest } = options;
  const store = pageStoreOf(given);
  const isShared = store.spec.kind === 'opfs';
  take(store);

  const appCode = new AppCode(rest);
  const sessions$ = new BehaviorSubject<Session | undefined>(undefined);
  const pageFaults$ = new Subject<SealstreamError>();
  const close$ = new Subject<void>();
  let first: Session | undefined;
  let isClosing = false;
  let failures = 0;

  const worker$ = defer(() =>
    oneWorker({
      startWorker,
      appCode,
      close$,
      open: { type: 'open', options: splitOptions(rest), store: store.spec, isRejoining: first !== undefined },
      onClosed: (snapshot) => !isShared && (store.spec = { kind: 'memory', snapshot }),
    }),
  ).pipe(startWith(undefined), endWith('closed' as const));

  /** Once the app has a client, a worker that may succeed another time is replaced. */
  function beforeNextWorker(error: unknown): Observable<unknown> {
    const fault = asSealstreamError(error);
    if (!first || !isShared || isClosing || !fault.retryable) return throwError(() => fault);
    sessions$.next(undefined);
    pageFaults$.next(fault);
    return timer(doubling(++failures, RECONNECT_MS, MAX_RESTART_WAIT_MS));
  }

  // A frozen page's worker would keep the store from every other tab. One in memory has nowhere else to live.
  const running$ = (isShared ? isAwake() : of(true)).pipe(
    switchMap((awake) => (awake ? worker$.pipe(retry({ delay: beforeNextWorker })) : of(undefined))),
    takeWhile((session) => session !== 'closed'),
    // With no owner in reach there is nothing to finish, but a store in memory has to come back from its worker.
    takeUntil(combineLatest([close$, sessions$]).pipe(filter(([, session]) => isShared && !session))),
    // What was written for one device must not go out from another, which a new store of the same name may be.
    takeWhile((next) => !next || !first || (next.account === first.account && next.deviceId === first.deviceId)),
  );

  return new Promise((resolve, reject) => {
    async function close(): Promise<void> {
      isClosing = true;
      close$.next();
      await lastValueFrom(sessions$, { defaultValue: undefined });
    }
    function started(session: Session | undefined): void {
      if (session !== sessions$.value) sessions$.next(session);
      if (session) failures = 0;
      if (!session || first) return;
      first = session;
      const isPersistent$ = isShared ? askForPersistence() : of(false);
      const client = pageClient(session, {
        sessions$,
        appCode,
        pageFaults$,
        isPersistent$,
        close,
        autoStart: rest.autoStart ?? true,
      });
      appCode.clientIsReady(client);
      resolve(client);
    }
    function failed(fault: SealstreamError): void {
      pageFaults$.next(fault);
      // What getIdentityAssertion threw has stayed in the page.
      reject(
        hasCode(fault, 'ASSERTION_REFUSED') ? withDetails(fault, { cause: appCode.log.lastFailure?.cause }) : fault,
      );
    }
    running$
      .pipe(finalize(() => ((store.isTaken = false), sessions$.complete())))
      .subscribe({ next: started, error: failed });
  });
}
