import { DatePipe } from '@angular/common';
import { ChangeDetectionStrategy, Component, computed, inject, input, output, signal } from '@angular/core';
import { SealstreamService } from 'sealstream/angular';
import type { Entry } from 'sealstream/browser';
import { Chats } from '../chats';
import { Icon } from '../ui/icon';
import { NamePipe, PreviewPipe, textOf, timeOf } from '../ui/text';
import { AttachedFile } from './attached-file';
import { Delivery } from './delivery';
import { MessageActions } from './message-actions';

@Component({
  selector: 'chat-message',
  imports: [AttachedFile, DatePipe, Delivery, Icon, MessageActions, NamePipe, PreviewPipe],
  templateUrl: './message.html',
  host: { '[class.mine]': 'isMine()' },
  changeDetection: ChangeDetectionStrategy.OnPush,
})
export class Message {
  readonly entry = input.required<Entry>();
  /** The message that this one answers, if it is loaded. */
  readonly quoted = input<Entry>();
  /** Whether the conversation has messages that are not loaded. */
  readonly hasEarlier = input.required<boolean>();
  readonly reply = output();
  readonly edit = output();
  readonly removing = output();
  private readonly account = inject(SealstreamService).account;
  protected readonly chats = inject(Chats);

  protected readonly isMine = computed(() => this.entry().sender.account === this.account());
  protected readonly text = computed(() => textOf(this.entry()));
  protected readonly time = computed(() => timeOf(this.entry()));
  protected readonly reactions = computed(() => [...Map.groupBy(this.entry().reactions, ({ emoji }) => emoji)]);
  protected readonly showsActions = signal(false);
}
