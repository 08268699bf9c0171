import { dequal } from 'dequal';
import { defer, distinctUntilChanged, EMPTY, map, startWith, Subject } from 'rxjs';
import { keyOfTarget } from '../../../protocol/blocks.js';
import { isInForce } from '../../../store/blocks.js';
import { groupId } from '../../../wire/groups.js';
import type { Messenger, Recipient } from '../../api.js';
import type { Tx } from '../../client-store.js';
import { waitAtMost } from '../../concurrency.js';
import { COURTESY_WAIT_MS } from '../../limits.js';
import { mayHaveOtherDevices } from '../../outbox/jobs.js';
import { unknownGroup } from '../groups/membership.js';
import type { Needs } from '../parts.js';
import { PRESENCE_QUEUE } from '../presence/sharing.js';
import { BLOCKS_QUEUE, changeBlocks, syncBlocks } from './block-list.js';
import { readBlockTarget } from './input.js';

/** `block()`, `unblock()` and `blocked$`. The inbox does the dropping. */
export function blocking(
  parts: Needs<'self' | 'runtime' | 'store' | 'events' | 'inbox' | 'outbox' | 'readyToSend'>,
): Pick<Messenger, 'block' | 'unblock' | 'blocked$'> {
  const { self, runtime, store, events, outbox } = parts;
  const changed$ = new Subject<void>();
  let isClosed = false;
  events.closed$.subscribe({ complete: () => ((isClosed = true), changed$.complete()) });
  events.inCommit.blocksChanged.listen((tx) => tx.afterCommit(() => changed$.next()));
  syncBlocks(parts);

  /** A change is later than the one that it undoes, whatever the clocks of this account's devices say. */
  function write(tx: Tx, target: Recipient, isBlocked: boolean): void {
    const key = keyOfTarget(target);
    // A repeat still counts against a change that another device has made, and that we have not heard of yet.
    if (tx.blocks.has(key) === isBlocked && !mayHaveOtherDevices(parts, tx)) return;
    const { blockedAt = 0, unblockedAt = 0 } = tx.blocks.get(key) ?? {};
    const at = Math.max(tx.now, blockedAt + 1, unblockedAt + 1);
    changeBlocks(parts, tx, [
      isBlocked ? { target, blockedAt: at, unblockedAt } : { target, blockedAt, unblockedAt: at },
    ]);
  }

  async function change(given: Recipient, isBlocked: boolean): Promise<void> {
    const target = readBlockTarget(self.account, given);
    if (typeof target !== 'string' && !groupId.is(target.groupId)) throw unknownGroup();
    parts.readyToSend();
    await store.write((tx) => write(tx, target, isBlocked));
    // So that a program which ends now has told the others. The block holds here either way.
    const told = Promise.all([BLOCKS_QUEUE, PRESENCE_QUEUE].map((queue) => outbox.tried(queue)));
    await waitAtMost(COURTESY_WAIT_MS, runtime.scheduler, told);
  }

  const list$ = changed$.pipe(
    startWith(undefined),
    map(() =>
      store
        .read()
        .blocks.all()
        .filter(isInForce)
        .map(({ target }) => target),
    ),
    distinctUntilChanged<readonly Recipient[]>(dequal),
  );
  return {
    block: (target) => change(target, true),
    unblock: (target) => change(target, false),
    blocked$: defer(() => (isClosed ? EMPTY : list$)),
  };
}
