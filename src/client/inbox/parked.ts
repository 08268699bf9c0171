import type { Observable } from 'rxjs';
import { firstUnlessAborted } from '../../core/abort.js';
import { SealstreamError } from '../../core/errors.js';
import type { RelayCall } from '../../transport/relay-server.js';
import { PAGE_MESSAGES } from '../../wire/limits.js';
import type { MailboxMessage, MailboxPage } from '../../wire/mailbox.js';
import type { InTurn } from '../concurrency.js';
import { repin } from '../pins.js';
import type { Ingested } from './accept.js';
import { ingest, unseal } from './ingest.js';
import type { InboxDeps } from './work.js';

/** Enough for a full mailbox. It only keeps a hostile Relay from leading us on for ever. */
const MAX_PAGES = 10_000;

/** Reads the mailbox without acknowledging anything. A custom relay cannot. */
export type Pull = (cursor: string | undefined) => Observable<MailboxPage>;

/** Releases the mail of contacts whose identity has changed. `exclusively` keeps later mail from overtaking it. */
export class ParkedMail {
  constructor(
    private readonly deps: InboxDeps,
    private readonly exclusively: InTurn,
    private readonly pull: Pull | undefined,
  ) {}

  /**
   * Moves a contact's pin to `key`, once the mail that only the old sessions can open has been read: first what is
   * parked, then what is still on the Relay. The first message under the new key moves the pin, and ends the search.
   */
  readonly trust = async (accountId: string, key: string, { signal }: RelayCall): Promise<void> => {
    const { store, withKeys } = this.deps;
    const isWaiting = ({ contacts } = store.read()): boolean => contacts.get(accountId)?.changedKey === key;
    const read = async (page: readonly MailboxMessage[] = []): Promise<void> => {
      if (!isWaiting()) return;
      await this.#readParked(accountId, key);
      await this.#ingest(accountId, page, key);
    };

    await this.exclusively(read);
    let cursor: string | undefined;
    for (let pages = 0; isWaiting() && this.pull && pages < MAX_PAGES; pages++) {
      const { messages, nextCursor, retainedWork } = await firstUnlessAborted(this.pull(cursor), signal);
      await this.exclusively(() => read(messages));
      if (nextCursor === undefined || nextCursor === cursor || retainedWork === false) break;
      cursor = nextCursor;
    }
    await this.exclusively(async () => {
      await read();
      await withKeys([accountId], (op) => op.write((tx) => isWaiting(tx) && repin(this.deps, tx, accountId, key)));
    });
  };

  /** Keeps the pin, and takes in the parked mail. What came under the refused key is reported, and so is done. */
  reject(accountId: string, key: string): Promise<void> {
    return this.exclusively(async () => {
      await this.deps.store.write(({ contacts }) => {
        const contact = contacts.get(accountId);
        if (contact?.changedKey !== key) return;
        // If the pin itself is refused, no send may use its sessions. Without devices, each asks the Relay first.
        const devices = key === contact.identityKey ? undefined : contact.devices;
        const rejectedKeys = [...(contact.rejectedKeys ?? []), key];
        contacts.set({ ...contact, changedKey: undefined, rejectedKeys, devices });
      });
      await this.#readParked(accountId).finally(() => this.deps.events.identityDecided$.next());
    });
  }

  /** Finishes a release that a crash cut short. */
  async releaseUnblocked(): Promise<void> {
    for (const accountId of this.deps.store.read().parked.unblockedAccounts()) await this.#readParked(accountId);
  }

  async #readParked(accountId: string, trustedKey?: string): Promise<void> {
    const { store } = this.deps;
    for (const rest = store.read().parked.of(accountId); rest.length > 0;) {
      const rows = rest.splice(0, PAGE_MESSAGES);
      const messages = rows.map(({ message }) => message);
      const ingested = await this.#ingest(accountId, messages, trustedKey);
      const released = rows.filter(({ message }) => !ingested.get(message)?.parked).map(({ seq }) => seq);
      await store.write(({ parked }) => parked.delete(released));
    }
  }

  /** Other accounts' mail is left alone. */
  async #ingest(
    accountId: string,
    messages: readonly MailboxMessage[],
    trustedKey?: string,
  ): Promise<Map<MailboxMessage, Ingested | undefined>> {
    const theirs = (await unseal(this.deps, messages)).filter(
      ({ envelope }) => !(envelope instanceof SealstreamError) && envelope.sender.accountId === accountId,
    );
    const ingested = await ingest(this.deps, theirs, trustedKey);
    const failed = ingested.find(({ failure }) => failure);
    if (failed) throw failed.failure;
    return new Map(theirs.map(({ message }, index) => [message, ingested[index]]));
  }
}
