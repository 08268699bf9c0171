import { inject, Injectable, signal, type WritableSignal } from '@angular/core';
import { Session } from '../session';

/** What has been put together for one conversation. It names messages by id, so that it keeps no text that is erased. */
export interface Draft {
  text: string;
  files: readonly File[];
  replyTo?: string;
  /** While a message is being edited, its new text takes the field, and `text` waits. */
  edit?: { id: string; text: string };
  /** It stays set from one message to the next. */
  expiresInMs?: number;
  /** Why the draft came back. A send that failed may still have been stored, so it is repeated under the same id. */
  failure?: { problem: string; clientMessageId?: string };
}

/** A tab's drafts. They outlast a switch of conversation, and all but their files outlast a reload. */
@Injectable({ providedIn: 'root' })
export class Drafts {
  private readonly session = inject(Session);
  private readonly slot = `drafts of ${this.session.account()}`;
  private readonly drafts = new Map<string, WritableSignal<Draft>>();
  private sending = 0;

  constructor() {
    const saved: [string, Draft][] = JSON.parse(sessionStorage.getItem(this.slot) ?? '[]');
    for (const [key, draft] of saved) this.of(key).set(draft);
    addEventListener('pagehide', () => this.save());
    addEventListener('beforeunload', (event) => {
      const hasFiles = [...this.drafts.values()].some((draft) => draft().files.length > 0);
      if (this.session.isSignedIn() && (hasFiles || this.sending > 0)) event.preventDefault();
    });
  }

  of(key: string): WritableSignal<Draft> {
    const draft = this.drafts.get(key) ?? signal<Draft>({ text: '', files: [] });
    this.drafts.set(key, draft);
    return draft;
  }

  /** Until the outbox has a message, which takes a while for a large file, only this page has it. */
  whileSending(command: Promise<unknown>): Promise<unknown> {
    this.sending++;
    return command.finally(() => this.sending--);
  }

  private save(): void {
    if (!this.session.isSignedIn()) return sessionStorage.removeItem(this.slot);
    const saved = [...this.drafts].map(([key, draft]) => [key, { ...draft(), files: [] }]);
    sessionStorage.setItem(this.slot, JSON.stringify(saved));
  }
}
