import { DatePipe } from '@angular/common';
import { Component, inject, input, linkedSignal } from '@angular/core';
import { toObservable, toSignal } from '@angular/core/rxjs-interop';
import { combineLatest, exhaustMap, switchMap, timer } from 'rxjs';
import { SealstreamService } from 'sealstream/angular';
import { Chats, conversationOf } from '../chats';
import { explain } from '../problems';
import { PreviewPipe, timeOf } from '../ui/text';

const PAGE = 50;
/** A search is not a live query. It is repeated, so that a message which has been erased leaves the results. */
const REFRESH_MS = 2000;

@Component({ selector: 'chat-search-results', imports: [DatePipe, PreviewPipe], templateUrl: './search-results.html' })
export class SearchResults {
  readonly query = input.required<string>();
  private readonly conversations = inject(SealstreamService).conversations;
  protected readonly chats = inject(Chats);
  protected readonly conversationOf = conversationOf;
  protected readonly timeOf = timeOf;

  protected readonly limit = linkedSignal({ source: this.query, computation: () => PAGE });
  protected readonly found = toSignal(
    combineLatest([toObservable(this.query), toObservable(this.limit)]).pipe(
      switchMap(([text, limit]) =>
        timer(0, REFRESH_MS).pipe(
          exhaustMap(() =>
            this.conversations.search(text, { limit }).then(
              (entries) => ({ entries, ifEmpty: 'No message has these words.' }),
              (error) => ({ entries: [], ifEmpty: explain(error) }),
            ),
          ),
        ),
      ),
    ),
    { initialValue: { entries: [], ifEmpty: 'Searching…' } },
  );

  protected showMore(): void {
    this.limit.update((limit) => limit + PAGE);
  }
}
