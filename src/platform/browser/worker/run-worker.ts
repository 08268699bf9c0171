import {
  concatMap,
  endWith,
  filter,
  first,
  fromEvent,
  identity,
  map,
  NEVER,
  type Observable,
  share,
  startWith,
  switchMap,
  takeUntil,
  takeWhile,
  tap,
  throwError,
  timeout,
  zip,
} from 'rxjs';
import { PATIENCE_MS } from '../../../bridge/limits.js';
import { fieldsOf } from '../../../bridge/values.js';
import { type ClientOptions, readOptions } from '../../../client/options.js';
import type { OpenStore } from '../../../store/store.js';
import { type Broadcast, onChannel } from '../broadcast.js';
import { holding, uniqueName } from '../locks.js';
import { ofType, type Open, type OpfsStoreSpec, type Snapshot, type ToWorker } from '../messages.js';
import { unsupported } from '../requirements.js';
import { type Announcement, idOfStore, storeLocked } from '../shared-store.js';
import { openMemoryStore } from '../store/memory-store.js';
import { openOpfsStore, storeDeleted } from '../store/opfs-store.js';
import { loadSqlite, type Sqlite } from '../store/sqlite.js';
import { admitTabs, followOwners } from './other-tabs.js';
import { own, type Ownership } from './owner.js';
import { type Page, PageFunctions } from './page-functions.js';

type Tab = Pick<Ownership, 'page' | 'functions' | 'options'>;

/** Follows the store's owner until its own turn comes. It emits whether the page can reach an owner. */
function shareStore(tab: Tab, sqlite: Sqlite, store: OpfsStoreSpec, isRejoining: boolean): Observable<boolean> {
  const { page, options } = tab;
  const id = idOfStore(store.name);
  const credentials = { account: readOptions(options as ClientOptions).account, key: store.key };
  let hasJoined = isRejoining;

  return onChannel(id, (lobby: Broadcast<Announcement>) => {
    const following$ = followOwners(lobby, credentials, page).pipe(
      isRejoining ? identity : timeout({ first: PATIENCE_MS, with: () => throwError(storeLocked) }),
      tap(() => (hasJoined = true)),
      takeUntil(page.received$.pipe(filter(ofType('close')))),
    );
    const owning$ = own({
      ...tab,
      openStore: () => openOpfsStore(sqlite, store, hasJoined),
      otherTabs: (serve, clientClosed$) => admitTabs(lobby, credentials, serve, clientClosed$),
    }).pipe(startWith(false));
    const deleted$ = lobby.received$.pipe(
      filter(ofType('deleting')),
      concatMap(() => throwError(storeDeleted)),
    );

    return holding(id).pipe(
      map(() => owning$),
      startWith(following$),
      switchMap((role$) => role$.pipe(endWith('closed' as const))),
      takeWhile((isConnected) => isConnected !== 'closed'),
      takeUntil(deleted$),
    );
  });
}

/** Runs the page's client in this worker, or connects the page to the worker that does. */
export function runWorker(wasm: Promise<BufferSource>): void {
  const page: Page = {
    received$: fromEvent<MessageEvent<ToWorker>>(self, 'message').pipe(
      map(({ data }) => data),
      share(),
    ),
    post: (message) => self.postMessage(message),
  };
  const functions = new PageFunctions(page);
  const life = uniqueName();
  let snapshot: Snapshot | undefined;

  function run({ options, store, isRejoining }: Open, sqlite: Sqlite): Observable<boolean> {
    const tab = { page, functions, options: functions.restore(options) as Tab['options'] };
    if (store.kind === 'opfs') return shareStore(tab, sqlite, store, isRejoining);
    readOptions(tab.options as ClientOptions);
    const openStore = (): OpenStore => openMemoryStore(sqlite, store, (kept) => (snapshot = kept));
    return own({ ...tab, openStore, otherTabs: () => NEVER });
  }

  holding(life).subscribe({
    next: () => page.post({ type: 'started', lock: life }),
    error: (cause) =>
      page.post({
        type: 'failed',
        error: fieldsOf(unsupported('The browser denies this page Web Locks. Blocked site data can cause that', cause)),
      }),
  });
  zip(page.received$.pipe(first(ofType('open'))), wasm.then(loadSqlite))
    .pipe(switchMap(([open, sqlite]) => run(open, sqlite)))
    .subscribe({
      next: (isConnected) => page.post({ type: isConnected ? 'connected' : 'disconnected' }),
      error: (error) => page.post({ type: 'failed', error: fieldsOf(error) }),
      complete: () => page.post({ type: 'closed', snapshot }),
    });
}
