import { inject, Injectable, signal, type WritableSignal } from '@angular/core';
import type { Entry } from 'sealstream/browser';
import { Session } from '../session';

/** What has been put together for one conversation, and not sent yet. */
export interface Draft {
  text: string;
  files: readonly File[];
  replyTo?: Entry;
  /** While a message is being edited, its new text takes the field, and `text` waits. */
  edit?: { entry: Entry; text: string };
  /** It stays set from one message to the next. */
  expiresInMs?: number;
}

type Saved = Record<string, Pick<Draft, 'text' | 'expiresInMs'>>;

/** A tab's drafts. They outlast a switch of conversation, and their text and timer outlast a reload. */
@Injectable({ providedIn: 'root' })
export class Drafts {
  private readonly slot = `drafts of ${inject(Session).account()}`;
  private readonly saved: Saved = JSON.parse(sessionStorage.getItem(this.slot) ?? '{}');
  private readonly drafts = new Map<string, WritableSignal<Draft>>();

  constructor() {
    const session = inject(Session);
    addEventListener('pagehide', () => {
      if (!session.isSignedIn()) return sessionStorage.removeItem(this.slot);
      for (const [key, draft] of this.drafts)
        this.saved[key] = { text: draft().text, expiresInMs: draft().expiresInMs };
      sessionStorage.setItem(this.slot, JSON.stringify(this.saved));
    });
  }

  of(key: string): WritableSignal<Draft> {
    const draft = this.drafts.get(key) ?? signal<Draft>({ text: '', files: [], ...this.saved[key] });
    this.drafts.set(key, draft);
    return draft;
  }
}
