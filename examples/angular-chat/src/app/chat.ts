import { computed, inject, Injectable, signal } from '@angular/core';
import { takeUntilDestroyed, toSignal } from '@angular/core/rxjs-interop';
import { distinctUntilChanged, filter, from, map, mergeAll, mergeMap, mergeWith, retry, scan, switchMap } from 'rxjs';
import { SealstreamService } from 'sealstream/angular';
import { type Entry, History } from './history';
import { Host } from './host';

const TAKE_OVER_MS = 1000;

export interface Conversation {
  id: string;
  title: string;
  to: string | { groupId: string };
  /** Only a group has them. */
  members?: readonly string[];
  entries: readonly Entry[];
  unread: readonly Entry[];
}

/** Moves messages between the client and the history. */
@Injectable({ providedIn: 'root' })
export class Chat {
  private readonly sealstream = inject(SealstreamService);
  private readonly history = inject(History);
  private readonly host = inject(Host);

  /** Emits when the page reaches its host, and again after each break: the moment to catch up. */
  private readonly bridged$ = this.sealstream.connection$.pipe(
    map(({ reason }) => reason !== 'bridge'),
    distinctUntilChanged(),
    filter(Boolean),
  );

  private readonly groups = toSignal(
    this.bridged$.pipe(
      switchMap(() => this.sealstream.groups.list().catch(() => [])),
      mergeAll(),
      mergeWith(this.sealstream.groups.changes$),
      scan(
        (groups, group) => new Map(groups).set(group.groupId, group),
        new Map<string, { title: string; members: readonly string[] }>(),
      ),
    ),
  );

  readonly problem = signal<string | undefined>(undefined);

  readonly conversations = computed((): Conversation[] => {
    const people = this.host.contacts().map((account) => ({ id: account, title: account, to: account }));
    const groups = [...(this.groups() ?? [])].map(([id, { title, members }]) => ({
      id,
      title,
      members,
      to: { groupId: id },
    }));
    return [...people, ...groups].map((conversation) => {
      const entries = this.history.entries().filter((entry) => entry.conversation === conversation.id);
      return { ...conversation, entries, unread: entries.filter(({ owed }) => owed === 'read') };
    });
  });

  constructor() {
    // A message is acknowledged only once it is in the history, so a reload at any moment loses nothing.
    this.sealstream
      .consume(({ id, clientMessageId, sender, groupId, body, sentAt }) => {
        const text = typeof body === 'string' ? body : `(${body.length} bytes)`;
        const conversation = groupId ?? sender.account;
        return this.history.add({ id, clientMessageId, sender, groupId, conversation, text, sentAt, owed: 'read' });
      })
      // One tab consumes. The others get CONSUMER_EXISTS, and take over when it closes.
      .pipe(retry({ delay: TAKE_OVER_MS }), takeUntilDestroyed())
      .subscribe();

    this.sealstream.faults$.pipe(takeUntilDestroyed()).subscribe((fault) => {
      // The status and the pipeline panel already show what the client is going to try again.
      if (!fault.retryable && !fault.pending) this.problem.set(fault.message);
    });

    from(this.history.loaded)
      .pipe(
        switchMap(() => this.bridged$),
        mergeMap(() => this.history.entries().filter(({ owed }) => owed === 'send')),
        takeUntilDestroyed(),
      )
      .subscribe((entry) => this.post(entry));
  }

  async send({ id: conversation, members }: Conversation, text: string): Promise<void> {
    const id = crypto.randomUUID();
    const sender = { account: this.host.account, deviceId: this.sealstream.deviceId() ?? 0 };
    const groupId = members && conversation;
    const entry: Entry = {
      id,
      clientMessageId: id,
      sender,
      conversation,
      groupId,
      text,
      sentAt: Date.now(),
      owed: 'send',
    };
    await this.history.add(entry);
    await this.post(entry);
  }

  async markRead(entries: readonly Entry[]): Promise<void> {
    await this.sealstream.markRead(entries);
    await this.history.settle(entries);
  }

  /** Safe to repeat, since the client sends one copy for each `clientMessageId`. */
  private async post(entry: Entry): Promise<void> {
    const { conversation, groupId, text, clientMessageId } = entry;
    try {
      await this.sealstream.enqueue(groupId ? { groupId } : conversation, text, { clientMessageId });
      await this.history.settle([entry]);
    } catch (error) {
      this.problem.set((error as Error).message);
    }
  }
}
