import { Observable, Subject } from 'rxjs';
import { SealstreamError } from '../../../core/errors.js';
import { decodeBody } from '../../../protocol/body.js';
import type { MessageUpdate } from '../../api.js';
import type { Tx } from '../../client-store.js';
import type { Performed, Received, Work } from '../../inbox/work.js';
import { dropPending } from '../conversations/history.js';
import { GroupSync } from '../groups/sync.js';
import type { Needs } from '../parts.js';
import { OutgoingReceipts } from '../receipts/outgoing.js';
import { applyUpdate, bodyOf, currentVersion, findOriginal, objectionTo, versionOf } from './apply.js';
import { applyNotice, keepEarly, releaseEarlyUpdates } from './early.js';

/** As for a receipt. */
const READ_ATTEMPTS = 10;

function viewOfUpdate(update: Received<'update'>): MessageUpdate {
  const {
    content: { change, messageId, at, group, emoji = null },
    arrival: { sender },
  } = update;
  const common = {
    messageId,
    from: { account: sender.account, deviceId: sender.deviceId },
    ...(group && { groupId: group.groupId }),
    at,
  };
  if (change === 'reaction') return { ...common, kind: change, emoji };
  return change === 'edit'
    ? { ...common, kind: change, body: decodeBody(bodyOf(update)) }
    : { ...common, kind: change };
}

/** Checks and applies the updates of other devices, and gives `updates$`. */
export function incomingUpdates(
  parts: Needs<'self' | 'config' | 'runtime' | 'store' | 'events' | 'hooks' | 'report' | 'inbox' | 'outbox'>,
  groupSync: GroupSync,
  receipts: OutgoingReceipts,
): Observable<MessageUpdate> {
  const { self, config, store, events, hooks, report, inbox } = parts;
  const updates$ = new Subject<MessageUpdate>();
  events.closed$.subscribe({ complete: () => updates$.complete() });
  events.inCommit.pinMoved.listen((tx, { accountId }) => tx.inbox.noteNewKey(accountId));
  releaseEarlyUpdates(parts);

  async function tellApp(updates: readonly MessageUpdate[], attempt: number): Promise<void> {
    for (const value of updates) await hooks.run({ name: 'onUpdate', handler: config.hooks.onUpdate, value, attempt });
    for (const value of updates) updates$.next(value);
  }

  /** Gives whether the app is to hear of it now. */
  function applyIncoming(tx: Tx, update: Received<'update'>): boolean {
    const { content, arrival } = update;
    const { messageId } = content;
    const original = findOriginal(self, tx, messageId);
    const isGone = !original?.row && tx.entries.positionOf(messageId) !== undefined;
    if (!original) {
      if (!isGone && !arrival.wasEarly) keepEarly(parts, tx, update, [messageId], content.expiresInMs);
      return false;
    }
    const objection = objectionTo(self, update, original);
    if (objection) {
      const fault = new SealstreamError('INVALID_ENVELOPE', `An update was refused: ${objection}`, {
        messageId: arrival.id,
      });
      return (tx.afterCommit(() => report(fault)), false);
    }
    const { row, seq } = original;
    if ((currentVersion(tx, update, row) ?? '') > versionOf(update)) return false;
    applyUpdate(parts, tx, update, row);
    if (content.change === 'retraction') return (dropPending(parts, tx, messageId, seq), true);
    if (seq !== undefined && tx.inbox.attempts(seq)) return (keepEarly(parts, tx, update, [messageId]), false);
    return !isGone;
  }

  async function perform(work: Work<'update'>, attempt: number): Promise<Performed> {
    const {
      content,
      arrival: { wasEarly },
    } = work;
    if (content.group && !wasEarly && !(await groupSync.accepts(content.group, work))) return true;
    if (await store.write((tx) => applyIncoming(tx, work))) {
      if (inbox.queue.isPaused) return false;
      await tellApp([viewOfUpdate(work)], attempt);
    }
    return (content.change === 'edit' && !wasEarly && receipts.confirmEdit(work)) || true;
  }

  /** Gives the notice back, if it is from this account. */
  function acceptNotice<T extends Received<'read'> | Received<'progress'>>(tx: Tx, notice: T): T | void {
    if (notice.arrival.sender.accountId !== self.accountId) return;
    const unknown = notice.content.messageIds.filter((id) => !applyNotice(parts, tx, notice, id));
    if (config.history) keepEarly(parts, tx, notice, unknown);
    return notice;
  }

  inbox.handle({
    update: { perform },
    progress: { accept: acceptNotice },
    read: {
      accept: acceptNotice,
      maxAttempts: READ_ATTEMPTS,
      async perform({ content: { messageIds, groupId, at }, arrival: { sender } }, attempt) {
        const common = {
          kind: 'read',
          from: { account: sender.account, deviceId: sender.deviceId },
          ...(groupId && { groupId }),
          at,
        } as const;
        await tellApp(
          messageIds.map((messageId) => ({ messageId, ...common })),
          attempt,
        );
        return true;
      },
    },
  });
  return updates$.asObservable();
}
