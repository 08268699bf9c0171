import { TitleCasePipe } from '@angular/common';
import { Component, computed, inject, signal } from '@angular/core';
import { SealstreamService } from 'sealstream/angular';
import { Account } from '../account/account';
import { Chats } from '../chats';
import { Drafts } from '../conversation/drafts';
import { Pipeline } from '../pipeline/pipeline';
import { Typing } from '../typing';
import { Avatar } from '../ui/avatar';
import { Dialog } from '../ui/dialog';
import { Icon } from '../ui/icon';
import { PreviewPipe, visibleName } from '../ui/text';
import { NewChat } from './new-chat';
import { SearchResults } from './search-results';

@Component({
  selector: 'chat-sidebar',
  imports: [Account, Avatar, Dialog, Icon, NewChat, Pipeline, PreviewPipe, SearchResults, TitleCasePipe],
  templateUrl: './sidebar.html',
})
export class Sidebar {
  protected readonly sealstream = inject(SealstreamService);
  protected readonly chats = inject(Chats);
  protected readonly typists = inject(Typing).typists;
  protected readonly drafts = inject(Drafts);
  protected readonly me = computed(() => visibleName(this.sealstream.account() ?? ''));
  protected readonly query = signal('');
  protected readonly dialog = signal<'new' | 'account' | 'pipeline' | undefined>(undefined);
}
