// Keeps the block list the same on all of this account's devices.

import type { BlockEntry } from '../../../protocol/blocks.js';
import { BLOCKS_PER_NOTICE } from '../../../protocol/limits.js';
import type { Tx } from '../../client-store.js';
import { chunksOf } from '../../concurrency.js';
import type { Uses } from '../../core.js';
import { queueOfDevice } from '../../outbox/capabilities.js';
import { mayHaveOtherDevices, queueControl } from '../../outbox/jobs.js';
import { supports } from '../../pins.js';
import type { Needs } from '../parts.js';

type Deps = Uses<'self' | 'store' | 'events'>;

export const BLOCKS_QUEUE = 'blocks';

function tellOwnDevices(deps: Deps, tx: Tx, notice: { entries: BlockEntry[]; asks?: true }, deviceId?: number): void {
  const { accountId, account } = deps.self;
  const queue = deviceId === undefined ? BLOCKS_QUEUE : queueOfDevice({ accountId, deviceId });
  const job = { kind: 'own-notice', capability: 'people', queue, accountId, name: account, deviceId } as const;
  if (mayHaveOtherDevices(deps, tx)) queueControl(deps, tx, { kind: 'blocks', from: account, ...notice }, [job]);
}

/** Takes in what another device of this account knows. Gives the entries that were news. */
export function mergeBlocks({ events }: Deps, tx: Tx, entries: readonly BlockEntry[]): BlockEntry[] {
  if (entries.length === 0) return [];
  const before = tx.blocks.summary();
  const news = entries.filter((entry) => tx.blocks.merge(entry));
  const hasBlockedAccount = tx.blocks.summary().checksum !== before.checksum;
  if (news.length > 0) events.inCommit.blocksChanged.fire(tx, { hasBlockedAccount });
  return news;
}

/** Changes the list here, and then on the other devices. */
export function changeBlocks(deps: Deps, tx: Tx, changes: readonly BlockEntry[]): void {
  for (const entries of chunksOf(mergeBlocks(deps, tx, changes), BLOCKS_PER_NOTICE))
    tellOwnDevices(deps, tx, { entries });
}

/** A device gets the whole list when it is new or upgraded, and when it has missed mail. */
export function syncBlocks(parts: Needs<'self' | 'store' | 'events' | 'inbox'>): void {
  const { self, events, inbox } = parts;
  function tellAll(tx: Tx, deviceId: number): void {
    if (!supports(tx.contacts.get(self.accountId), deviceId, 'people')) return;
    for (const entries of chunksOf(tx.blocks.all(), BLOCKS_PER_NOTICE))
      tellOwnDevices(parts, tx, { entries }, deviceId);
  }

  events.inCommit.announced.listen(
    (tx, { accountId, deviceId }) => accountId === self.accountId && tellAll(tx, deviceId),
  );
  events.inCommit.mailMissed.listen((tx) => tellOwnDevices(parts, tx, { entries: [], asks: true }));
  inbox.handle({
    blocks: {
      accept(tx, { content, arrival: { sender } }) {
        if (sender.accountId !== self.accountId) return;
        mergeBlocks(parts, tx, content.entries);
        if (content.asks) tellAll(tx, sender.deviceId);
      },
    },
  });
}
