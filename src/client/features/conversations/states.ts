import type { Content } from '../../../protocol/content.js';
import { messageIdOf } from '../../../protocol/ids.js';
import { IDS_PER_DELIVERY_RECEIPT } from '../../../protocol/limits.js';
import { type EntryRow, sentAs } from '../../../store/entries.js';
import type { Send } from '../../../store/sends.js';
import type { Tx } from '../../client-store.js';
import { chunksOf, groupBy } from '../../concurrency.js';
import type { Self, Uses } from '../../core.js';
import { queueOfDevice } from '../../outbox/capabilities.js';
import { type JobToQueue, queueControl } from '../../outbox/jobs.js';
import { supports } from '../../pins.js';
import type { Needs } from '../parts.js';
import { withState } from './entries.js';
import { changeEntry } from './history.js';

type Deps = Needs<'self' | 'runtime' | 'store' | 'events'>;
type SharedState = Content<'progress'>['state'];

const SENDS_TO_CATCH_UP = 2000;

/** The state of a send's entry. A group's message has come as far as it has for all of its recipients. */
function shownState(self: Self, { deliveries }: Tx, send: Send): Send['state'] {
  const accepted = send.tally.devices > 0 ? 'sent' : 'pending';
  if (send.state === 'pending') return accepted;
  if (send.state === 'failed' || !('groupId' in send.to)) return send.state;
  return send.finished ? (deliveries.least(send.serial, self.account) ?? 'sent') : accepted;
}

/** The other devices have no copy of a message that was never accepted, and take one that they get for sent. */
function toShare(self: Self, tx: Tx, send: Send): Send | undefined {
  const state = shownState(self, tx, send);
  const isKnown = state === 'pending' || state === 'sent' || (state === 'failed' && send.tally.devices === 0);
  return isKnown ? undefined : { ...send, sharedState: state };
}

function devicesWithHistory({ self }: Deps, { contacts }: Tx): number[] {
  const own = contacts.get(self.accountId);
  const deviceIds = own?.devices?.map(({ deviceId }) => deviceId) ?? Object.keys(own?.capabilities ?? {}).map(Number);
  return deviceIds.filter((deviceId) => supports(own, deviceId, 'history'));
}

/** The job that takes content to another device of this account, if that keeps a history. */
export function historyNoticeFor({ accountId, account }: Self, deviceId: number): Omit<JobToQueue, 'serial'> {
  const queue = queueOfDevice({ accountId, deviceId });
  return { kind: 'own-notice', queue, accountId, name: account, deviceId, capability: 'history' };
}

/** Only the device that sent a message knows all of its recipients, and is sure to get their receipts. */
function tellOwnDevices(
  deps: Deps,
  tx: Tx,
  state: SharedState,
  messageIds: readonly string[],
  deviceIds = devicesWithHistory(deps, tx),
): void {
  const { self } = deps;
  const jobs = deviceIds.map((deviceId) => historyNoticeFor(self, deviceId));
  for (const some of jobs.length > 0 ? chunksOf(messageIds, IDS_PER_DELIVERY_RECEIPT) : [])
    queueControl(deps, tx, { kind: 'progress', from: self.account, state, messageIds: some }, jobs);
}

export function advanceEntry(deps: Uses<'runtime' | 'events'>, tx: Tx, row: EntryRow, state: Send['state']): void {
  changeEntry(deps, tx, row, withState(row.entry, state));
}

/** Lets this account's messages follow their sends, in the histories of all its devices. */
export function followSends(deps: Deps): void {
  const { self, events } = deps;

  const idOf = ({ clientMessageId, tag }: Send): string => messageIdOf(self, clientMessageId, tag);

  function share(tx: Tx, sends: readonly Send[], deviceIds?: number[]): void {
    for (const same of groupBy(sends, ({ sharedState = '' }) => sharedState))
      tellOwnDevices(deps, tx, same[0].sharedState as SharedState, same.map(idOf), deviceIds);
  }

  events.inCommit.sendsAdvanced.listen((tx, sends) => {
    for (const send of tx.entries.lastPosition() > 0 ? sends : []) {
      const row = tx.entries.find(idOf(send));
      if (row) advanceEntry(deps, tx, row, shownState(self, tx, send));
    }
    if (devicesWithHistory(deps, tx).length === 0) return;
    const news = sends.flatMap((send) => {
      const shared = toShare(self, tx, send);
      return shared && shared.sharedState !== send.sharedState ? shared : [];
    });
    for (const send of news) tx.sends.update(send);
    share(tx, news);
  });

  // A device's first word may come later than the receipts that it should have been told of.
  events.inCommit.announced.listen((tx, { accountId, deviceId }) => {
    if (accountId !== self.accountId || !supports(tx.contacts.get(accountId), deviceId, 'history')) return;
    share(
      tx,
      tx.sends.latest(SENDS_TO_CATCH_UP).flatMap((send) => toShare(self, tx, send) ?? []),
      [deviceId],
    );
  });

  events.inCommit.confirmed.listen((tx, { by, sentBy, state, clientMessageIds }) => {
    const conversation = clientMessageIds.length > 0 && tx.conversations.numberOf(by);
    if (!conversation) return;
    const rows = [...new Set(clientMessageIds)].flatMap(
      (id) => tx.entries.findSent(sentAs(sentBy, id)).findLast((row) => row.conversation === conversation) ?? [],
    );
    const behind = rows.filter(({ entry }) => withState(entry, state) !== entry);
    for (const row of behind) advanceEntry(deps, tx, row, state);
    if (sentBy === self.deviceId)
      tellOwnDevices(
        deps,
        tx,
        state,
        behind.map(({ entry }) => entry.message.id),
      );
  });
}
