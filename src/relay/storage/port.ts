import type { Observable } from 'rxjs';
import type { MailboxMessage } from '../../wire/mailbox.js';

export type SqlValue = string | number | null | readonly string[] | readonly number[];

/** A table whose rows are written whole. Each field is stored in the column of its name in snake case. */
export interface Table<Row> {
  readonly name: string;
  readonly fields: readonly (keyof Row & string)[];
  readonly columns: readonly string[];
  /** The column list that reads a `Row`. */
  readonly selection: string;
  /** An INSERT around an engine's source of rows. */
  insertion(rows: string): string;
}

/** Statements are in the SQL that both engines share, with `?` for a parameter and `= ANY(?)` for a list. */
export interface Reader {
  all<Row>(statement: string, ...params: readonly SqlValue[]): Promise<Row[]>;
}

export interface Transaction extends Reader {
  insert<Row>(table: Table<Row>, rows: readonly Row[]): Promise<void>;
  /** Holds the rows of a SELECT until the commit. An engine with a single writer has nothing to do. */
  lock(statement: string, ...params: readonly SqlValue[]): Promise<void>;
  /** Tells every node, if and when this commits. */
  publish(event: RelayEvent): void;
}

export type RelayEvent =
  | { readonly type: 'messagesStored'; readonly mailboxes: readonly number[]; readonly mayWake: boolean }
  | { readonly type: 'receiptsStored' | 'revoked' | 'suspended'; readonly mailboxes: readonly number[] }
  | { readonly type: 'presenceChanged'; readonly accountIds: readonly string[] }
  | { readonly type: 'removed'; readonly mailbox: number; readonly lastMessage: number; readonly lastReceipt: number }
  | { readonly type: 'connected'; readonly mailbox: number; readonly epoch: number }
  | { readonly type: 'ephemeralPosted'; readonly mailbox: number; readonly message: MailboxMessage }
  | { readonly type: 'clockSaved'; readonly runningTime: number; readonly isFirst: boolean }
  /** This node was out of touch, so anything may have happened. */
  | { readonly type: 'eventsMissed' };

/**
 * The Relay's database. `all` sees only what is committed. A failure is `RELAY_UNAVAILABLE`, or `DELIVERY_UNCERTAIN`
 * when nobody can tell whether a commit went through.
 */
export interface RelayStorage extends Reader {
  /** Resolves once the work is on disk. `work` must await nothing but its transaction. */
  write<T>(work: (tx: Transaction) => Promise<T>): Promise<T>;
  readonly events$: Observable<RelayEvent>;
  /** Whether the events of other nodes are arriving. */
  isListening(): boolean;
  /** Stays the same across restarts, and differs in a database that was restored from a backup. */
  readonly copyId: string;
  close(): Promise<void>;
}
