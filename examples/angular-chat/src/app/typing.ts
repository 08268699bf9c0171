import { inject, Injectable } from '@angular/core';
import { takeUntilDestroyed, toSignal } from '@angular/core/rxjs-interop';
import {
  filter,
  groupBy,
  map,
  merge,
  mergeMap,
  of,
  scan,
  startWith,
  Subject,
  switchMap,
  throttleTime,
  timer,
} from 'rxjs';
import { SealstreamService } from 'sealstream/angular';
import type { Recipient } from 'sealstream/browser';
import { conversationOf, keyOf } from './chats';

const TYPING = 'typing';
const ANNOUNCE_EVERY_MS = 2000;
const SHOW_FOR_MS = 3500;

/** Who is typing where, over ephemeral messages. */
@Injectable({ providedIn: 'root' })
export class Typing {
  private readonly sealstream = inject(SealstreamService);
  private readonly typed$ = new Subject<Recipient>();

  /** The typist of each conversation, by its key, until they pause or their message arrives. */
  readonly typists = toSignal(
    merge(
      this.sealstream.ephemeral$.pipe(filter(({ contentType }) => contentType === TYPING)),
      this.sealstream.messages$,
    ).pipe(
      filter(({ sender }) => sender.account !== this.sealstream.account()),
      groupBy((message) => keyOf(conversationOf(message))),
      mergeMap((conversation$) =>
        conversation$.pipe(
          switchMap(({ contentType, sender }) =>
            contentType === TYPING
              ? timer(SHOW_FOR_MS).pipe(
                  map(() => undefined),
                  startWith(sender.account),
                )
              : of(undefined),
          ),
          map((typist) => ({ [conversation$.key]: typist })),
        ),
      ),
      scan((typists, change) => ({ ...typists, ...change })),
    ),
    { initialValue: {} as Record<string, string | undefined> },
  );

  constructor() {
    this.typed$
      .pipe(
        groupBy(keyOf),
        mergeMap((typed$) => typed$.pipe(throttleTime(ANNOUNCE_EVERY_MS))),
        takeUntilDestroyed(),
      )
      // Offline, the hint is not worth an error.
      .subscribe((to) => this.sealstream.send(to, '', { ephemeral: true, contentType: TYPING }).catch(() => undefined));
  }

  announce(to: Recipient): void {
    this.typed$.next(to);
  }
}
