import { Component, effect, inject } from '@angular/core';
import { Title } from '@angular/platform-browser';
import { SealstreamService } from 'sealstream/angular';
import { IdentityChanges } from './account/identity-changes';
import { Notices } from './account/notices';
import { Chats } from './chats';
import { Thread } from './conversation/thread';
import { Pipeline } from './pipeline/pipeline';
import { Sidebar } from './sidebar/sidebar';

/** The screen of somebody who is signed in. */
@Component({
  selector: 'chat-messenger',
  imports: [IdentityChanges, Notices, Pipeline, Sidebar, Thread],
  template: `
    <main [class.open]="chats.current()">
      <h1 class="unseen">Sealstream</h1>
      <div class="notices"><chat-notices /><chat-identity-changes /></div>
      <chat-sidebar />
      <!-- A loop, so that each conversation gets a thread of its own. -->
      @for (chat of chats.current() ? [chats.current()!] : []; track chat.key) {
        <chat-thread [chat]="chat" />
      } @empty {
        <p class="waiting">Pick a conversation, or start a new one.</p>
      }
    </main>
    <aside aria-labelledby="pipeline">
      <h2 id="pipeline">Pipeline</h2>
      <chat-pipeline />
    </aside>
  `,
})
export class Messenger {
  protected readonly chats = inject(Chats);

  constructor() {
    const [title, { account }] = [inject(Title), inject(SealstreamService)];
    effect(() => {
      const unread = this.chats.list().reduce((sum, chat) => sum + chat.unread, 0);
      const parts = [this.chats.current()?.title, `Sealstream as ${account()}`].filter(Boolean);
      title.setTitle(`${unread > 0 ? `(${unread}) ` : ''}${parts.join(' · ')}`);
    });
  }
}
