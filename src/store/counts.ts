import type { Sql } from './sql.js';

/** `erased_bytes` is the room that emptied rows hold, since the store was last rebuilt. */
type Count = 'pending_messages' | 'pending_sends' | 'erased_bytes';

/** Totals that would take a scan under a backlog. An operation's changes are written once, by `flush()`. */
export class Counts {
  readonly #changes: Record<Count, number> = { pending_messages: 0, pending_sends: 0, erased_bytes: 0 };

  constructor(private readonly sql: Sql) {}

  get(name: Count): number {
    const stored = this.sql.get<{ count: number }>('SELECT count FROM counts WHERE name = ?', name)?.count ?? 0;
    return stored + this.#changes[name];
  }

  add(name: Count, change: number): void {
    this.#changes[name] += change;
  }

  flush(): void {
    for (const [name, change] of Object.entries(this.#changes)) {
      if (change !== 0) this.sql.run('UPDATE counts SET count = count + ? WHERE name = ?', change, name);
    }
  }
}
