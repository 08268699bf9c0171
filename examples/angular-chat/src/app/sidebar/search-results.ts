import { DatePipe } from '@angular/common';
import { Component, inject, input, linkedSignal, resource } from '@angular/core';
import { SealstreamService } from 'sealstream/angular';
import type { Entry } from 'sealstream/browser';
import { Chats, conversationOf } from '../chats';
import { explain } from '../problems';
import { PreviewPipe, timeOf } from '../ui/text';

@Component({
  selector: 'chat-search-results',
  imports: [DatePipe, PreviewPipe],
  template: `
    @for (entry of entries(); track entry.id) {
      @let to = conversationOf(entry);
      <button class="entry" (click)="chats.open(to, entry.id)">
        <span class="lines">
          <strong
            ><bdi>{{ chats.titleOf(to) }}</bdi></strong
          >
          <small
            ><bdi>{{ entry | preview }}</bdi></small
          >
        </span>
        <small>{{ timeOf(entry) | date: 'd MMM' }}</small>
      </button>
    } @empty {
      <p class="hint" role="status">
        {{
          search.error() ? explain(search.error()) : search.isLoading() ? 'Searching…' : 'No message has these words.'
        }}
      </p>
    }
  `,
})
export class SearchResults {
  readonly query = input.required<string>();
  private readonly sealstream = inject(SealstreamService);
  protected readonly chats = inject(Chats);

  /** It searches again when the history changes, so that a message which has disappeared leaves the results. */
  protected readonly search = resource({
    params: () => ({ text: this.query(), history: this.sealstream.conversationList() }),
    loader: ({ params }) => this.sealstream.conversations.search(params.text),
  });
  /** The last results stay while the next are loading. */
  protected readonly entries = linkedSignal<readonly Entry[] | undefined, readonly Entry[]>({
    source: () => (this.search.error() ? [] : this.search.value()),
    computation: (found, previous) => found ?? previous?.value ?? [],
  });

  protected readonly conversationOf = conversationOf;
  protected readonly explain = explain;
  protected readonly timeOf = timeOf;
}
