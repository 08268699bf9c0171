import { TitleCasePipe } from '@angular/common';
import { Component, computed, inject, signal } from '@angular/core';
import { SealstreamService } from 'sealstream/angular';
import { Avatar } from './avatar';
import { Chat } from './chat';
import { Host } from './host';
import { Icon } from './icon';
import { Pipeline } from './pipeline';
import { Thread } from './thread';
import { Typing } from './typing';

const SELECTED = 'selected conversation';

@Component({
  selector: 'chat-app',
  imports: [Avatar, Icon, Pipeline, Thread, TitleCasePipe],
  templateUrl: './app.html',
})
export class App {
  protected readonly chat = inject(Chat);
  protected readonly typists = inject(Typing).typists;
  protected readonly connection = inject(SealstreamService).connection;
  protected readonly me = inject(Host).account;
  protected readonly other = this.me === 'alice' ? 'bob' : 'alice';

  private readonly selectedId = signal(sessionStorage.getItem(SELECTED) ?? this.other);
  protected readonly selected = computed(() => this.chat.conversations().find(({ id }) => id === this.selectedId()));

  protected select(id: string): void {
    sessionStorage.setItem(SELECTED, id);
    this.selectedId.set(id);
  }
}
