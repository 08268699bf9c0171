import { computed, effect, inject, signal, untracked } from '@angular/core';
import { SealstreamService } from 'sealstream/angular';
import type { Entry } from 'sealstream/browser';
import type { Chat } from '../chats';

const PAGE = 50;
const MAX_ENTRIES = 10_000;

/** Whether new messages have pushed some of `shown` out of `next`. */
function pushesOut(shown: readonly Entry[], next: readonly Entry[]): boolean {
  const ids = new Set(next.map(({ id }) => id));
  const kept = shown.findIndex(({ id }) => ids.has(id));
  return shown.length > 0 && (kept < 0 || (kept > 0 && shown[kept]?.id === next[0]?.id));
}

/**
 * The part of a conversation that is loaded: all that was unread when it opened, and a page more. Unless the reader
 * follows its end, it grows with each new message, so that nothing goes from the top. Create it in an injection context.
 */
export class MessageWindow {
  readonly entries = signal<readonly Entry[]>([]);
  readonly hasEarlier = signal(false);

  private readonly addedPages = signal(0);
  private readonly unreadPages = computed(() => Math.ceil(untracked(this.chat).unread / PAGE));
  private readonly limit = computed(() => Math.min(MAX_ENTRIES, PAGE * (1 + this.unreadPages() + this.addedPages())));

  constructor(
    private readonly chat: () => Chat,
    isFollowingEnd: () => boolean,
  ) {
    const timeline = inject(SealstreamService).timeline(
      () => chat().with,
      () => ({ limit: this.limit() }),
    );
    effect(() => {
      const next = timeline();
      untracked(() => {
        const hasEarlier = next.length === this.limit() && next.length < MAX_ENTRIES;
        if (hasEarlier && !isFollowingEnd() && pushesOut(this.entries(), next)) return this.loadEarlier();
        this.entries.set(next);
        this.hasEarlier.set(hasEarlier);
      });
    });
  }

  /** Each call loads twice as many as the last, so that a message far back takes few steps to reach. */
  loadEarlier(): void {
    this.addedPages.update((pages) => pages * 2 + 1);
  }
}
