import { defer } from 'rxjs';
import { isFileSource } from '../../../core/blobs.js';
import { invalidArgument } from '../../../core/errors.js';
import type { Tables } from '../../../store/tables.js';
import type { Conversations } from '../../api.js';
import { chunksOf } from '../../concurrency.js';
import { ENTRIES_PER_STEP } from '../../limits.js';
import type { FileTransfers } from '../attachments/attachments.js';
import type { Parts } from '../parts.js';
import { Reads } from '../updates/reads.js';
import { expiring } from './expiry.js';
import { exportArchive } from './export.js';
import { handingOver } from './hand-over.js';
import { keepSent, removeEntry } from './history.js';
import { importArchive } from './import.js';
import { checkIds, historyIsOff, readConversation, readPassphrase, readSearch, readTimelineOptions } from './input.js';
import { conversationList, timeline } from './queries.js';
import { search } from './search.js';
import { followSends } from './states.js';

/** `client.conversations`, and all that keeps the history up to date. */
export function conversations(parts: Parts, reads: Reads, files: FileTransfers): Conversations {
  const { config, store, events } = parts;
  if (config.history)
    events.inCommit.sendAdmitted.listen((tx, { send, payload, replaces }) =>
      keepSent(parts, tx, send, payload, replaces),
    );
  followSends(parts);
  expiring(parts);
  handingOver(parts, files);

  function checkHistory(): void {
    if (!config.history) throw historyIsOff();
  }

  /** A command sees what was asked for before it, awaited or not. */
  async function afterPendingWrites(): Promise<Tables> {
    checkHistory();
    await store.write(() => undefined);
    return store.read();
  }

  async function removeAll(conversation: number, before: number): Promise<void> {
    for (let count = ENTRIES_PER_STEP; count === ENTRIES_PER_STEP;) {
      count = await store.write((tx) => {
        const positions = tx.entries.latest(conversation, before, ENTRIES_PER_STEP, 0);
        for (const position of positions) removeEntry(parts, tx, position);
        tx.conversations.deleteIfEmpty(conversation);
        return positions.length;
      });
    }
  }

  async function removeSome(conversation: number, ids: readonly string[]): Promise<void> {
    for (const some of chunksOf(ids, ENTRIES_PER_STEP)) {
      await store.write((tx) => {
        for (const id of some) {
          const row = tx.entries.find(id);
          if (row?.conversation === conversation) removeEntry(parts, tx, row.position);
        }
      });
    }
  }

  return {
    list$: defer(() => (checkHistory(), conversationList(parts))),
    timeline: (of, options) =>
      defer(() => (checkHistory(), timeline(parts, readConversation(of), readTimelineOptions(options)))),

    async markRead(of) {
      const conversation = (await afterPendingWrites()).conversations.numberOf(readConversation(of));
      if (conversation) await reads.markConversation(conversation);
    },
    search: async (text, options) => (await afterPendingWrites(), search(parts, readSearch(text, options))),
    async remove(of, ids) {
      const { conversations, entries } = await afterPendingWrites();
      const conversation = conversations.numberOf(readConversation(of));
      checkIds(ids);
      if (conversation)
        await (ids ? removeSome(conversation, ids) : removeAll(conversation, entries.lastPosition() + 1));
    },
    export: async (options) => (await afterPendingWrites(), exportArchive(parts, readPassphrase(options))),
    async import(archive, options) {
      checkHistory();
      if (!isFileSource(archive))
        throw invalidArgument('`archive` must be a Blob or a File. In Node, await fs.openAsBlob(path)');
      await importArchive(parts, archive, readPassphrase(options));
    },
  };
}
