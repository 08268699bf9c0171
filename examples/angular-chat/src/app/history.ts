import { computed, inject, Injectable, signal } from '@angular/core';
import { openDB } from 'idb';
import { Host } from './host';

export interface Entry {
  /** A received message's `id`, or a sent one's `clientMessageId`. */
  id: string;
  clientMessageId: string;
  sender: { account: string; deviceId: number };
  /** The other account of a direct conversation, or the group's id. */
  conversation: string;
  groupId?: string;
  text: string;
  sentAt: number;
  /** What this page still owes: to hand the message to the outbox, or to mark it as read. */
  owed?: 'send' | 'read';
}

type Stored = Entry & { position: number };

/** The conversations, in IndexedDB. Every tab of the account sees each change. */
@Injectable({ providedIn: 'root' })
export class History {
  private readonly name = `sealstream-chat-${inject(Host).account}`;
  private readonly tabs = new BroadcastChannel(this.name);
  private readonly stored = signal<ReadonlyMap<string, Stored>>(new Map());
  private readonly db = openDB(this.name, 1, {
    upgrade: (db) =>
      db
        .createObjectStore('entries', { keyPath: 'position', autoIncrement: true })
        .createIndex('id', 'id', { unique: true }),
  });

  readonly entries = computed(() => [...this.stored().values()].sort((a, b) => a.position - b.position));
  readonly loaded = this.db.then(async (db) => this.show(await db.getAll('entries')));

  constructor() {
    this.tabs.onmessage = ({ data }) => this.show(data);
  }

  /** Resolves when the entry is on disk. Delivery is at least once, so one that is there already is left as it is. */
  add(entry: Entry): Promise<void> {
    return this.write([entry.id], (known) => known ?? entry);
  }

  settle(entries: readonly Entry[]): Promise<void> {
    const ids = entries.map(({ id }) => id);
    return this.write(ids, (known) => ({ ...known!, owed: undefined }));
  }

  private async write(ids: readonly string[], change: (known?: Stored) => Entry): Promise<void> {
    const { store, done } = (await this.db).transaction('entries', 'readwrite', { durability: 'strict' });
    const writes = ids.map(async (id) => {
      const entry = change(await store.index('id').get(id));
      return { ...entry, position: Number(await store.put(entry)) };
    });
    const [written] = await Promise.all([Promise.all(writes), done]);
    this.show(written);
    this.tabs.postMessage(written);
  }

  private show(entries: readonly Stored[]): void {
    this.stored.update((stored) => new Map([...stored, ...entries.map((entry) => [entry.id, entry] as const)]));
  }
}
