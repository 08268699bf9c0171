import {
  catchError,
  concat,
  defer,
  distinctUntilChanged,
  filter,
  fromEvent,
  map,
  merge,
  type Observable,
  of,
  shareReplay,
  startWith,
} from 'rxjs';

/** False while the page is frozen, or in the back-forward cache. */
export function isAwake(): Observable<boolean> {
  return merge(
    merge(fromEvent(document, 'freeze'), fromEvent(window, 'pagehide')).pipe(map(() => false)),
    merge(fromEvent(document, 'resume'), fromEvent(window, 'pageshow')).pipe(map(() => true)),
  ).pipe(startWith(true), distinctUntilChanged());
}

/** Emits when a connection that failed is worth trying again at once. */
export function backOnlineOrInView(): Observable<unknown> {
  return merge(
    fromEvent(window, 'online'),
    fromEvent(document, 'visibilitychange').pipe(filter(() => !document.hidden)),
  );
}

/** Whether storage is persistent, now and once the browser has decided. Firefox asks the user, who may never answer. */
export function askForPersistence(): Observable<boolean> {
  const isPersistent$ = concat(
    defer(() => navigator.storage.persisted()),
    defer(() => navigator.storage.persist()),
  ).pipe(
    catchError(() => of(false)),
    distinctUntilChanged(),
    shareReplay(1),
  );
  isPersistent$.subscribe();
  return isPersistent$;
}
