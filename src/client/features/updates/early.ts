import type { Bytes } from '../../../core/bytes.js';
import { writePayload } from '../../../protocol/content.js';
import { digest } from '../../../protocol/ids.js';
import { PROGRESS } from '../../../store/sends.js';
import type { Tx } from '../../client-store.js';
import { keyOf, NO_CONVERSATION } from '../../inbox/accept.js';
import { type Arrival, readWork, type Received } from '../../inbox/work.js';
import { EARLY_UPDATE_BYTES_IN_ALL, EARLY_UPDATE_BYTES_PER_SENDER, EARLY_UPDATE_MIN_BYTES } from '../../limits.js';
import { markEntryRead } from '../conversations/history.js';
import { advanceEntry } from '../conversations/states.js';
import type { Needs } from '../parts.js';
import { applyUpdate, findOriginal, objectionTo, versionOf } from './apply.js';

type Deps = Needs<'self' | 'runtime' | 'store' | 'events' | 'report' | 'inbox' | 'outbox'>;

/** What can come before its message. A `read` and a `progress` are kept for one message each. */
export type Early = Received<'update'> | Received<'read'> | Received<'progress'>;

/** Keeps the content's known fields, since an unknown one may be nested too deeply to be written again. */
function describe(
  { content, body, arrival }: Early,
  messageId: string,
): { subject: string; version: string; payload: Bytes } {
  const { kind, from } = content;
  const messageIds = [messageId];
  if (content.kind === 'read')
    return { subject: kind, version: '', payload: writePayload({ kind: 'read', from, messageIds, at: content.at }) };
  if (content.kind === 'progress') {
    const { state } = content;
    return {
      subject: kind,
      version: String(PROGRESS.indexOf(state)),
      payload: writePayload({ kind: 'progress', from, messageIds, state }),
    };
  }
  const { change, at, serial, to, emoji, encoding } = content;
  const group = content.group && {
    groupId: content.group.groupId,
    key: content.group.key,
    revision: content.group.revision,
    hash: content.group.hash,
  };
  const fields = { change, messageId, at, serial, to, group, emoji, encoding };
  return {
    subject: `${change === 'reaction' ? change : 'body'} ${digest(`${arrival.identityKey} ${group?.groupId}`)}`,
    version: versionOf({ content, body, arrival }),
    payload: writePayload({ kind: 'update', from, ...fields }, change === 'edit' ? body : undefined),
  };
}

/** Past a cap the oldest go: the sender's own, or those of whoever has the most. */
export function keepEarly(
  { self, runtime, events }: Deps,
  tx: Tx,
  early: Early,
  messageIds: readonly string[],
  expiresInMs?: number,
): void {
  if (messageIds.length === 0) return;
  const { accountId } = early.arrival.sender;
  const arrival = JSON.stringify({ ...early.arrival, wasEarly: true } satisfies Arrival);
  const expiresAt = expiresInMs && Math.min(Math.floor(runtime.wallNow()) + expiresInMs, Number.MAX_SAFE_INTEGER);
  if (expiresAt) tx.afterCommit(() => events.expirySet$.next());
  for (const messageId of messageIds) {
    const described = describe(early, messageId);
    const size = Math.max(described.payload.length, EARLY_UPDATE_MIN_BYTES);
    tx.earlyUpdates.add({ ...described, messageId, accountId, arrival, size, expiresAt }, tx.stamp);
  }

  const sizes = tx.earlyUpdates.sizes();
  const own = accountId === self.accountId ? 0 : (sizes.find((sender) => sender.accountId === accountId)?.size ?? 0);
  const total = sizes.reduce((sum, { size }) => sum + size, 0);
  if (own > EARLY_UPDATE_BYTES_PER_SENDER) tx.earlyUpdates.free(accountId, own - EARLY_UPDATE_BYTES_PER_SENDER);
  else if (sizes[0]) tx.earlyUpdates.free(sizes[0].accountId, total - EARLY_UPDATE_BYTES_IN_ALL);
}

/** Applies a `read` or a `progress` to one message. False if the history has never had that. */
export function applyNotice(
  deps: Deps,
  tx: Tx,
  { content, arrival }: Received<'read'> | Received<'progress'>,
  messageId: string,
): boolean {
  const row = tx.entries.find(messageId);
  if (!row) return tx.entries.positionOf(messageId) !== undefined;
  if (content.kind === 'read') markEntryRead(deps, tx, row, tx.now - Math.min(content.at, arrival.enqueuedAt));
  else advanceEntry(deps, tx, row, content.state);
  return true;
}

const isUpdate = (early: Early): early is Received<'update'> => early.content.kind === 'update';

/** The history shows a message with its early updates from the start. The app gets those after the message. */
export function releaseEarlyUpdates(deps: Deps): void {
  const { self, store, events, inbox } = deps;

  events.inCommit.messageKept.listen((tx, messageId) => {
    for (const row of tx.earlyUpdates.of(messageId)) {
      const early = readWork(row) as Early | undefined;
      if (early && isUpdate(early)) {
        const original = findOriginal(self, tx, messageId);
        if (original && !objectionTo(self, early, original)) applyUpdate(deps, tx, early, original.row);
      } else if (early) applyNotice(deps, tx, early, messageId);
    }
  });

  events.inCommit.messageHandled.listen((tx, messageId) => {
    for (const row of tx.earlyUpdates.of(messageId)) {
      const early = readWork(row);
      tx.earlyUpdates.delete(row.seq);
      if (early?.content.kind !== 'update') continue;
      const seq = tx.inbox.mark(
        `early.${store.nextSerial()}`,
        tx.stamp,
        keyOf(early.arrival.sender, early.content),
        NO_CONVERSATION,
      );
      tx.inbox.addPending({ ...row, seq }, false, tx.now);
      tx.afterCommit(() => inbox.queue.sweep());
    }
  });
}
