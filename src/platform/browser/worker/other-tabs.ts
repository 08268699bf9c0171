// Both ends of the channel between the store's owner and the worker of another tab. Each end holds a lock while it
// uses the channel, so the other hears at once when it leaves or dies.

import {
  concatMap,
  defer,
  distinct,
  EMPTY,
  endWith,
  filter,
  first,
  ignoreElements,
  merge,
  mergeMap,
  NEVER,
  type Observable,
  of,
  repeat,
  startWith,
  switchMap,
  takeUntil,
  takeWhile,
  tap,
} from 'rxjs';
import type { Encoded } from '../../../bridge/json.js';
import { type ErrorFields, errorOf, fieldsOf } from '../../../bridge/values.js';
import { SealstreamError } from '../../../core/errors.js';
import { type Broadcast, onChannel } from '../broadcast.js';
import { holding, released, uniqueName } from '../locks.js';
import { type ForOwner, ofType, type StoreKey } from '../messages.js';
import type { Announcement, Join } from '../shared-store.js';
import { keyProof, wrongKey } from '../store/store-key.js';
import type { Page } from './page-functions.js';

type TabMessage = ForOwner | { readonly type: 'admitted' } | { readonly type: 'refused'; readonly error: ErrorFields };

/** A tab, as the owner sees it. */
export interface Tab {
  readonly received$: Observable<ForOwner>;
  readonly post: (message: { readonly type: 'frame'; readonly frame: Encoded }) => void;
}

/** What every tab of a store must agree on. */
export interface Credentials {
  readonly account: string;
  readonly key?: StoreKey;
}

const ownerLock = (channel: string): string => `${channel}/owner`;

export const forOwner = (received$: Observable<{ readonly type: string }>): Observable<ForOwner> =>
  received$.pipe(filter((message): message is ForOwner => message.type === 'frame' || message.type === 'online'));

async function refusalOf(join: Join, { account, key }: Credentials): Promise<SealstreamError | undefined> {
  if (join.keyProof !== (await keyProof(key, join.channel)))
    return wrongKey(key !== undefined, join.keyProof !== undefined);
  if (join.account === account) return undefined;
  return new SealstreamError('STORE_ACCOUNT_MISMATCH', `The store belongs to the account ${JSON.stringify(account)}`);
}

/**
 * The owner's side: runs `serve` for each tab that may join, until that tab leaves. A tab that asks after
 * `clientClosed$` gets no answer, and waits for the next owner.
 */
export function admitTabs(
  lobby: Broadcast<Announcement>,
  credentials: Credentials,
  serve: (tab: Tab) => Observable<unknown>,
  clientClosed$: Observable<unknown>,
): Observable<never> {
  const answer = (join: Join, { received$, post }: Broadcast<TabMessage>): Observable<unknown> =>
    holding(ownerLock(join.channel)).pipe(
      concatMap(() => refusalOf(join, credentials)),
      switchMap((refusal) => {
        post(refusal ? { type: 'refused', error: fieldsOf(refusal) } : { type: 'admitted' });
        return refusal ? EMPTY : serve({ received$: forOwner(received$), post });
      }),
      takeUntil(released(join.channel)),
    );

  const joins$ = lobby.received$.pipe(
    filter(ofType('join')),
    distinct(({ channel }) => channel),
    takeUntil(clientClosed$),
    mergeMap((join) => onChannel(join.channel, (end: Broadcast<TabMessage>) => answer(join, end))),
  );
  return merge(
    joins$,
    NEVER, // the owner decides when this ends, also after the last tab has left
    defer(() => of(lobby.post({ type: 'ownerReady' }))),
  ).pipe(ignoreElements());
}

/** The other side: joins one owner after another, and passes the page's frames along. It emits whether it has one. */
export function followOwners(
  lobby: Broadcast<Announcement>,
  { account, key }: Credentials,
  page: Page,
): Observable<boolean> {
  function follow(channel: string, { received$, post }: Broadcast<TabMessage>): Observable<boolean> {
    const asking$ = lobby.received$.pipe(
      filter(ofType('ownerReady')),
      startWith(undefined),
      concatMap(() => keyProof(key, channel)),
      tap((proof) => lobby.post({ type: 'join', channel, account, keyProof: proof })),
    );
    const passing$ = merge(
      forOwner(page.received$).pipe(tap(post)),
      received$.pipe(filter(ofType('frame')), tap(page.post)),
    );
    return merge(received$, asking$.pipe(ignoreElements())).pipe(
      first(),
      switchMap((answer) => {
        if (answer.type === 'refused') throw errorOf(answer.error);
        return merge(passing$.pipe(ignoreElements()), of(true)).pipe(
          takeUntil(released(ownerLock(channel))),
          endWith(false),
        );
      }),
    );
  }

  return defer(() => {
    const channel = uniqueName();
    return holding(channel).pipe(
      switchMap(() => onChannel(channel, (end: Broadcast<TabMessage>) => follow(channel, end))),
      takeWhile((isJoined) => isJoined, true),
    );
  }).pipe(repeat());
}
