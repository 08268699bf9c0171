import { afterNextRender, Component, computed, ElementRef, inject, input, output } from '@angular/core';
import { SealstreamService } from 'sealstream/angular';
import type { Entry } from 'sealstream/browser';
import { conversationOf } from '../chats';
import { Action } from '../ui/action';
import { Problem } from '../ui/problem';
import { NamePipe } from '../ui/text';

@Component({
  selector: 'chat-message-actions',
  imports: [NamePipe, Problem],
  templateUrl: './message-actions.html',
  host: { '(keydown.escape)': 'done.emit()' },
})
export class MessageActions {
  readonly entry = input.required<Entry>();
  readonly isMine = input.required<boolean>();
  readonly reply = output();
  readonly edit = output();
  readonly removing = output();
  readonly done = output();
  private readonly sealstream = inject(SealstreamService);
  protected readonly action = new Action();

  protected readonly emojis = ['👍', '❤️', '😂', '😮', '😢'];
  protected readonly myReaction = computed(
    () => this.entry().reactions.find(({ account }) => account === this.sealstream.account())?.emoji,
  );

  constructor() {
    const { nativeElement } = inject<ElementRef<HTMLElement>>(ElementRef);
    afterNextRender(() => nativeElement.scrollIntoView({ block: 'nearest' }));
  }

  protected async react(emoji: string): Promise<void> {
    const command = this.sealstream.react(this.entry(), emoji === this.myReaction() ? null : emoji);
    if (await this.action.run(command)) this.done.emit();
  }

  protected async retract(): Promise<void> {
    if (!confirm('Delete this message for everybody?')) return;
    if (await this.action.run(this.sealstream.retract(this.entry()))) this.done.emit();
  }

  protected remove(): void {
    if (!confirm('Remove this message from this browser?')) return;
    this.removing.emit();
    void this.action.run(this.sealstream.conversations.remove(conversationOf(this.entry()), [this.entry().id]));
  }
}
