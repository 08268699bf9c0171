import { dequal } from 'dequal';
import {
  auditTime,
  BehaviorSubject,
  defer,
  distinctUntilChanged,
  EMPTY,
  filter,
  finalize,
  first,
  merge,
  type Observable,
  of,
  retry,
  startWith,
  Subject,
  switchMap,
  tap,
  timer,
} from 'rxjs';
import { hasCode, SealstreamError } from '../../../core/errors.js';
import type { ConnectionState } from '../../../mailbox/contract.js';
import { RECONNECT_MAX_CEILING_MS } from '../../../mailbox/limits.js';
import { requireFeature } from '../../../transport/features.js';
import type { PresenceLink } from '../../../transport/hosted-relay.js';
import type { SendPresenceRequest } from '../../../transport/presence-frames.js';
import { accountIdOf, accountName } from '../../../wire/account-name.js';
import { WATCHES_PER_FRAME } from '../../../wire/limits.js';
import { type Presence, type PresenceReport, UNKNOWN_PRESENCE } from '../../../wire/presence.js';
import type { Messenger } from '../../api.js';
import { chunksOf } from '../../concurrency.js';
import { WATCH_BATCH_MS } from '../../limits.js';
import type { Needs } from '../parts.js';
import { keepSecrets, secretOf } from './secret.js';

type Deps = Needs<'self' | 'runtime' | 'store' | 'events' | 'relay' | 'call' | 'inbox'>;

/** One watched account, with all its subscribers. */
interface Watch {
  readonly state$: BehaviorSubject<Presence | undefined>;
  secret?: string;
  subscribers: number;
}

export const presenceUnsupported = (): SealstreamError =>
  new SealstreamError('UNSUPPORTED', 'Presence needs a client with a relayUrl');

const tooManyWatches = (limit: number): SealstreamError =>
  new SealstreamError(
    'TOO_MANY_WATCHES',
    `The Relay lets a device watch ${limit} accounts at once. Unsubscribe from some`,
  );

/** Keeps what one socket watches the same as what the app does. */
function serve(
  { runtime }: Deps,
  watches: ReadonlyMap<string, Watch>,
  changed$: Observable<unknown>,
  reports$: Observable<PresenceReport>,
  send: SendPresenceRequest,
): Observable<unknown> {
  const sent = new Map<string, { watch: Watch; secret: string }>();

  function catchUp(): void {
    const remove = [...sent.keys()].filter((accountId) => !watches.get(accountId)?.secret && sent.delete(accountId));
    const add: { accountId: string; secret: string }[] = [];
    for (const [accountId, watch] of watches) {
      const { secret } = watch;
      if (!secret) watch.state$.next(UNKNOWN_PRESENCE);
      else if (sent.get(accountId)?.watch !== watch || sent.get(accountId)?.secret !== secret) {
        sent.set(accountId, { watch, secret });
        add.push({ accountId, secret });
      }
    }
    for (const some of chunksOf(remove, WATCHES_PER_FRAME)) send({ type: 'watch', add: [], remove: some });
    for (const some of chunksOf(add, WATCHES_PER_FRAME)) send({ type: 'watch', add: some, remove: [] });
  }

  function take(report: PresenceReport): void {
    if (report.type === 'presence') {
      for (const { accountId, state, lastSeenAt } of report.accounts)
        sent.get(accountId)?.watch.state$.next(lastSeenAt === undefined ? { state } : { state, lastSeenAt });
    } else
      for (const accountId of report.accountIds) sent.get(accountId)?.watch.state$.error(tooManyWatches(report.limit));
  }

  return merge(
    reports$.pipe(tap(take)),
    changed$.pipe(startWith(undefined), auditTime(WATCH_BATCH_MS, runtime.scheduler), tap(catchUp)),
  );
}

/** `presence()`. While the socket is down, each watch keeps its last state. */
export function watchPresence(
  deps: Deps,
  link: PresenceLink | undefined,
  connection$: Observable<ConnectionState>,
): Messenger['presence'] {
  const { self, runtime, store, events, relay } = deps;
  const watches = new Map<string, Watch>();
  const changed$ = new Subject<void>();
  let isDown = true;
  let isClosed = false;

  keepSecrets(deps, (accountId) => {
    const watch = watches.get(accountId);
    if (!watch) return;
    watch.secret = secretOf(self, store.read(), accountId);
    changed$.next();
  });

  /** Emits once something is watched, and the Relay is known to offer that. */
  const wanted$ = changed$.pipe(
    startWith(undefined),
    first(() => watches.size > 0),
    switchMap(() => requireFeature(relay, 'presence', deps.call())),
    retry({
      delay(error: unknown) {
        if (!hasCode(error, 'UNSUPPORTED')) return timer(RECONNECT_MAX_CEILING_MS, runtime.scheduler);
        for (const { state$ } of [...watches.values()]) state$.error(error);
        return of(undefined);
      },
    }),
  );
  link?.socket$
    .pipe(
      switchMap((send) =>
        send ? wanted$.pipe(switchMap(() => serve(deps, watches, changed$, link.reports$, send))) : EMPTY,
      ),
    )
    .subscribe();

  connection$.subscribe(({ state }) => {
    isDown = state === 'stopped' || state === 'reconnecting';
    if (isDown) for (const { state$ } of watches.values()) if (!state$.value) state$.next(UNKNOWN_PRESENCE);
  });
  events.closed$.subscribe({
    complete() {
      isClosed = true;
      for (const { state$ } of [...watches.values()]) state$.complete();
    },
  });

  function end(accountId: string, watch: Watch): void {
    if (watches.get(accountId) !== watch) return;
    watches.delete(accountId);
    changed$.next();
  }

  function begin(accountId: string): Watch {
    const state$ = new BehaviorSubject(isDown ? UNKNOWN_PRESENCE : undefined);
    const watch: Watch = { state$, secret: secretOf(self, store.read(), accountId), subscribers: 0 };
    // Before any subscriber hears of the error, since one may subscribe again at once.
    state$.subscribe({ error: () => end(accountId, watch) });
    watches.set(accountId, watch);
    changed$.next();
    return watch;
  }

  function follow(accountId: string): Observable<Presence | undefined> {
    const watch = watches.get(accountId) ?? begin(accountId);
    watch.subscribers++;
    return watch.state$.pipe(finalize(() => --watch.subscribers === 0 && end(accountId, watch)));
  }

  return (account) =>
    defer(() => {
      const accountId = accountIdOf(accountName(account));
      if (!link) throw presenceUnsupported();
      return isClosed ? EMPTY : follow(accountId);
    }).pipe(
      filter((presence) => presence !== undefined),
      distinctUntilChanged(dequal),
    );
}
