import { Component, computed, inject, input, resource } from '@angular/core';
import { SealstreamService } from 'sealstream/angular';
import type { Chat } from '../chats';
import { explain } from '../problems';
import { Action } from '../ui/action';
import { Problem } from '../ui/problem';
import { SafetyNumber } from '../ui/safety-number';
import { Members } from './members';

/** A contact's safety number or a group's members, and the ways to end the conversation. */
@Component({ selector: 'chat-details', imports: [Members, Problem, SafetyNumber], templateUrl: './details.html' })
export class Details {
  readonly chat = input.required<Chat>();
  protected readonly sealstream = inject(SealstreamService);
  protected readonly action = new Action();
  protected readonly explain = explain;

  protected readonly safetyNumber = resource({
    params: computed(() => this.chat().account),
    loader: ({ params }) => this.sealstream.safetyNumber(params),
  });

  protected async leave(groupId: string): Promise<void> {
    if (confirm('Leave this group?')) await this.sealstream.groups.leave(groupId);
  }

  protected async clear(): Promise<void> {
    if (confirm('Remove all its messages from this browser?'))
      await this.sealstream.conversations.remove(this.chat().with);
  }
}
