import { DatePipe } from '@angular/common';
import {
  afterRenderEffect,
  Component,
  computed,
  effect,
  type ElementRef,
  inject,
  input,
  output,
  signal,
  untracked,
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
import { MessageWindow } from './message-window';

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

  /** Where the reader is. From `away`, as when the tab was hidden, they start again at the first unread message. */
  protected readonly position = signal<'away' | 'above' | 'end'>('away');
  private readonly isVisible = signal(!document.hidden);
  private readonly isWatched = computed(() => this.isVisible() && openDialogs() === 0);
  protected readonly firstUnread = signal<string | undefined>(undefined);
  protected readonly highlighted = signal<string | undefined>(undefined);
  private searched?: readonly Entry[];

  readonly window = new MessageWindow(this.chat, () => this.position() === 'end');
  protected readonly rows = computed(() => {
    const entries = this.window.entries();
    const byId = new Map(entries.map((entry) => [entry.id, entry]));
    return entries.map((entry, index) => ({
      entry,
      quoted: byId.get(entry.replyTo ?? ''),
      newDay: dayOf(entry) === dayOf(entries[index - 1]) ? undefined : timeOf(entry),
    }));
  });

  constructor() {
    afterRenderEffect(() => {
      const [entries, wanted] = [this.window.entries(), this.chats.wanted()];
      if (!this.isWatched()) return this.position.update((position) => (position === 'end' ? 'away' : position));
      if (entries.length > 0) untracked(() => (wanted ? this.reveal(wanted, entries) : this.resume(entries)));
    });
    effect(() => {
      const { unread, with: to } = this.chat();
      if (unread > 0 && this.position() === 'end' && this.isWatched()) {
        void this.action.run(this.sealstream.conversations.markRead(to));
      }
    });
  }

  focus(): void {
    this.log().nativeElement.focus();
  }

  /** Whoever writes has caught up. */
  onSent(): void {
    this.firstUnread.set(undefined);
    this.scrollToEnd();
  }

  protected scrollToEnd(): void {
    this.log().nativeElement.scrollTop = 0;
    this.measure();
  }

  protected onScroll(): void {
    if (this.position() !== 'away') this.measure();
  }

  protected onVisibilityChange(): void {
    this.isVisible.set(!document.hidden);
  }

  private resume(entries: readonly Entry[]): void {
    const { unread } = this.chat();
    if (this.position() === 'away' && unread > 0) {
      const incoming = entries.filter(({ sender }) => sender.account !== this.sealstream.account());
      const first = incoming.at(-unread) ?? incoming[0];
      this.firstUnread.set(first?.id);
      this.elementOf(first?.id)?.scrollIntoView({ block: 'start' });
    }
    this.measure();
  }

  /** Loads earlier messages until the wanted one is there, or there are no more. */
  private reveal(wanted: string, entries: readonly Entry[]): void {
    const element = this.elementOf(wanted);
    if (!element && this.window.hasEarlier()) {
      if (this.searched !== entries) this.window.loadEarlier();
      this.searched = entries;
      return;
    }
    element?.scrollIntoView({ block: 'center' });
    this.highlighted.set(wanted);
    this.chats.wanted.set(undefined);
    this.measure();
  }

  private elementOf(id: string | undefined): Element | undefined {
    const index = this.window.entries().findIndex((entry) => entry.id === id);
    return this.log().nativeElement.querySelectorAll('chat-message')[index];
  }

  /** The log is reversed, so its end is at 0, and all else is below that. */
  private measure(): void {
    this.position.set(this.log().nativeElement.scrollTop > -NEAR_END_PX ? 'end' : 'above');
  }
}
