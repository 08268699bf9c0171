import { DatePipe } from '@angular/common';
import {
  afterRenderEffect,
  Component,
  computed,
  effect,
  type ElementRef,
  inject,
  input,
  linkedSignal,
  output,
  signal,
  viewChild,
} from '@angular/core';
import { SealstreamService } from 'sealstream/angular';
import type { Entry } from 'sealstream/browser';
import { type Chat, Chats, ECHO } from '../chats';
import { Typing } from '../typing';
import { Action } from '../ui/action';
import { openDialogs } from '../ui/dialog';
import { Icon } from '../ui/icon';
import { Problem } from '../ui/problem';
import { NamePipe, timeOf } from '../ui/text';
import { Message } from './message';

const PAGE = 50;
const MAX_ENTRIES = 10_000;
const NEAR_END_PX = 24;

const dayOf = (entry?: Entry): string | undefined => entry && timeOf(entry).toDateString();

/** The messages of one conversation. It marks them as read only when their end is in front of the reader. */
@Component({
  selector: 'chat-timeline',
  imports: [DatePipe, Icon, Message, NamePipe, Problem],
  templateUrl: './timeline.html',
  host: { '(document:visibilitychange)': 'onVisibilityChange()' },
})
export class Timeline {
  readonly chat = input.required<Chat>();
  readonly reply = output<Entry>();
  readonly edit = output<Entry>();
  private readonly sealstream = inject(SealstreamService);
  private readonly log = viewChild.required<ElementRef<HTMLElement>>('log');
  protected readonly chats = inject(Chats);
  protected readonly typists = inject(Typing).typists;
  protected readonly action = new Action();
  protected readonly isEcho = computed(() => this.chat().account === ECHO);

  protected readonly pages = signal(1);
  /** Unread messages come on top of the pages, so that none is left out and none pushes out what is being read. */
  private readonly unreadPages = linkedSignal<number, number>({
    source: () => Math.round(this.chat().unread / PAGE),
    computation: (pages, previous) => Math.max(pages, previous?.value ?? 0),
  });
  private readonly limit = computed(() => Math.min(MAX_ENTRIES, PAGE * (this.pages() + this.unreadPages())));
  private readonly entries = this.sealstream.timeline(
    () => this.chat().with,
    () => ({ limit: this.limit() }),
  );
  protected readonly hasEarlier = computed(() => this.entries().length === this.limit() && this.limit() < MAX_ENTRIES);

  protected readonly rows = computed(() => {
    const byId = new Map(this.entries().map((entry) => [entry.id, entry]));
    return this.entries().map((entry, index, entries) => ({
      entry,
      quoted: byId.get(entry.replyTo ?? ''),
      newDay: dayOf(entry) === dayOf(entries[index - 1]) ? undefined : timeOf(entry),
    }));
  });

  /** Undefined until the first messages are there. Then the id of the first that was unread, if any was. */
  protected readonly firstUnread = linkedSignal<readonly Entry[], { id?: string } | undefined>({
    source: this.entries,
    computation: (entries, previous) => {
      if (previous?.value || entries.length === 0) return previous?.value;
      const incoming = entries.filter(
        ({ sender, retracted }) => sender.account !== this.sealstream.account() && !retracted,
      );
      return { id: incoming[Math.max(0, incoming.length - this.chat().unread)]?.id };
    },
  });

  /** Undefined until the first messages have been scrolled into place. */
  protected readonly isAtEnd = signal<boolean | undefined>(undefined);
  private readonly isVisible = signal(!document.hidden);
  protected readonly highlighted = signal<string | undefined>(undefined);
  private searched?: readonly Entry[];

  constructor() {
    afterRenderEffect(() => this.scrollIntoPlace());
    effect(() => {
      const { unread, with: to } = this.chat();
      const isSeen = this.isAtEnd() && this.isVisible() && openDialogs() === 0;
      if (unread > 0 && isSeen) void this.action.run(this.sealstream.conversations.markRead(to));
    });
  }

  protected scrollToEnd(): void {
    // The log is reversed, so its end is at 0, and all else is below that.
    this.log().nativeElement.scrollTop = 0;
    this.onScroll();
  }

  /** Whoever writes has caught up. */
  onSent(): void {
    this.firstUnread.set({});
    this.scrollToEnd();
  }

  protected onScroll(): void {
    if (this.firstUnread()) this.isAtEnd.set(this.log().nativeElement.scrollTop > -NEAR_END_PX);
  }

  protected onVisibilityChange(): void {
    this.isVisible.set(!document.hidden);
  }

  /** To the message that is wanted, loading earlier ones until it is there. At the start, to the first unread one. */
  private scrollIntoPlace(): void {
    const [log, wanted] = [this.log().nativeElement, this.chats.wanted()];
    if (!this.firstUnread()) return;
    if (wanted !== undefined) {
      const index = this.entries().findIndex(({ id }) => id === wanted);
      if (index < 0 && this.searched === this.entries()) return; // the earlier ones are still loading
      if (index < 0 && this.hasEarlier()) {
        this.searched = this.entries();
        return this.pages.update((pages) => pages * 2);
      }
      log.querySelectorAll('chat-message')[index]?.scrollIntoView({ block: 'center' });
      this.highlighted.set(wanted);
      this.chats.wanted.set(undefined);
    } else if (this.isAtEnd() === undefined) {
      log.querySelector('.unread')?.scrollIntoView({ block: 'start' });
    }
    this.onScroll();
  }
}
