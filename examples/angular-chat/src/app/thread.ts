import { DatePipe, TitleCasePipe } from '@angular/common';
import { Component, computed, inject, input, linkedSignal, signal } from '@angular/core';
import { takeUntilDestroyed, toObservable } from '@angular/core/rxjs-interop';
import { auditTime, concatMap, filter, fromEvent, merge } from 'rxjs';
import { SealstreamService } from 'sealstream/angular';
import { Avatar } from './avatar';
import { Chat, type Conversation } from './chat';
import { Host } from './host';
import { Icon } from './icon';
import { Typing } from './typing';

const READ_AFTER_MS = 300;

@Component({
  selector: 'chat-thread',
  imports: [Avatar, DatePipe, Icon, TitleCasePipe],
  templateUrl: './thread.html',
})
export class Thread {
  readonly conversation = input.required<Conversation>();

  private readonly chat = inject(Chat);
  protected readonly sealstream = inject(SealstreamService);
  protected readonly typing = inject(Typing);
  protected readonly me = inject(Host).account;
  protected readonly safetyNumber = signal<readonly string[]>([]);
  /** Emptied when the conversation changes, so that no draft goes to the wrong person. */
  protected readonly draft = linkedSignal({ source: computed(() => this.conversation().id), computation: () => '' });

  constructor() {
    merge(toObservable(this.conversation), fromEvent(document, 'visibilitychange'))
      .pipe(
        auditTime(READ_AFTER_MS),
        filter(() => !document.hidden && this.conversation().unread.length > 0),
        // What could not be marked stays unread, and is tried again with the next change.
        concatMap(() => this.chat.markRead(this.conversation().unread).catch(() => undefined)),
        takeUntilDestroyed(),
      )
      .subscribe();
  }

  protected type(text: string): void {
    this.draft.set(text);
    this.typing.announce(this.conversation());
  }

  protected send(event: Event, field: HTMLInputElement): void {
    event.preventDefault();
    const text = field.value.trim();
    if (text) void this.chat.send(this.conversation(), text);
    // The field too, since a draft that was typed and sent within one frame is no change to its binding.
    this.draft.set((field.value = ''));
  }

  protected async verify(dialog: HTMLDialogElement): Promise<void> {
    try {
      const digits = await this.sealstream.safetyNumber(this.conversation().id);
      this.safetyNumber.set(digits.match(/\d{5}/g) ?? []);
      dialog.showModal();
    } catch (error) {
      this.chat.problem.set((error as Error).message);
    }
  }
}
