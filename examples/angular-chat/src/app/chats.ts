import { computed, inject, Injectable, linkedSignal, signal } from '@angular/core';
import { toSignal } from '@angular/core/rxjs-interop';
import { catchError, EMPTY, from, merge, of, switchMap } from 'rxjs';
import { SealstreamService } from 'sealstream/angular';
import type { Conversation, DecryptedEnvelope, Group, Recipient } from 'sealstream/browser';
import { visibleName } from './ui/text';

export const ECHO = 'echo';

/** A conversation, with what the page needs in order to show it. */
export interface Chat extends Conversation {
  key: string;
  title: string;
  /** One of these two is there. */
  account?: string;
  group?: Group;
  isBlocked: boolean;
}

export const keyOf = (to: Recipient): string => (typeof to === 'string' ? `@${to}` : `#${to.groupId}`);

export const conversationOf = ({ groupId, sentTo, sender }: DecryptedEnvelope): Recipient =>
  groupId ? { groupId } : (sentTo ?? sender.account);

/** The list of conversations, and which of them this tab has open. */
@Injectable({ providedIn: 'root' })
export class Chats {
  private readonly sealstream = inject(SealstreamService);
  /** It is kept in the browser's history, so that Back and a reload work, and no name is in the URL. */
  private readonly openWith = signal<Recipient | null>(history.state);
  /** They stay in the list, since one that has no messages may have a draft. */
  private readonly visited = linkedSignal<Recipient | null, Recipient[]>({
    source: this.openWith,
    computation: (to, previous) => [...(previous?.value ?? []), ...(to === null ? [] : [to])],
  });
  private readonly groups = toSignal(
    merge(this.sealstream.groups.changes$, this.sealstream.connection$).pipe(
      switchMap(() => from(this.sealstream.groups.list()).pipe(catchError(() => EMPTY))),
    ),
    { initialValue: [] },
  );
  readonly blocked = toSignal(this.sealstream.blocked$, { initialValue: [] });
  /** Undefined until they have loaded. */
  private readonly conversations = toSignal(this.sealstream.conversations.list$.pipe(catchError(() => of([]))));
  /** The id of a message that the open conversation is to scroll to. */
  readonly wanted = signal<string | undefined>(undefined);

  /** The history's conversations, and after them those in which nobody has written yet. */
  readonly list = computed(() => {
    const groups = this.groups().flatMap(({ groupId, isMember }) => (isMember ? { groupId } : []));
    const empty = [...this.visited(), ...groups, ECHO].map((to) => ({ with: to, unread: 0 }));
    const chats = new Map<string, Chat>();
    for (const conversation of [...(this.conversations() ?? []), ...empty]) {
      const key = keyOf(conversation.with);
      if (!chats.has(key)) chats.set(key, this.describe(conversation));
    }
    return [...chats.values()];
  });

  readonly current = computed(() => {
    const to = this.openWith();
    return to === null || !this.conversations() ? undefined : this.list().find(({ key }) => key === keyOf(to));
  });

  constructor() {
    addEventListener('popstate', ({ state }) => this.openWith.set(state));
  }

  open(to: Recipient | null, messageId?: string): void {
    history.pushState(to, '');
    this.openWith.set(to);
    this.wanted.set(messageId);
  }

  titleOf(to: Recipient): string {
    return visibleName(typeof to === 'string' ? to : (this.groupOf(to)?.title ?? 'Group'));
  }

  private groupOf(to: { groupId: string }): Group | undefined {
    return this.groups().find(({ groupId }) => groupId === to.groupId);
  }

  private describe(conversation: Conversation): Chat {
    const [to, key] = [conversation.with, keyOf(conversation.with)];
    const isBlocked = this.blocked().some((blocked) => keyOf(blocked) === key);
    const who = typeof to === 'string' ? { account: to } : { group: this.groupOf(to) };
    return { ...conversation, ...who, key, title: this.titleOf(to), isBlocked };
  }
}
