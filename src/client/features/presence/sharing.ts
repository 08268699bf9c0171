import { hasCode } from '../../../core/errors.js';
import { readPayloadOfKind } from '../../../protocol/content.js';
import { digest } from '../../../protocol/ids.js';
import type { Job } from '../../../store/jobs.js';
import type { Tables } from '../../../store/tables.js';
import type { PresenceLink } from '../../../transport/hosted-relay.js';
import type { RelayCall } from '../../../transport/relay-server.js';
import { accountIdOf } from '../../../wire/account-name.js';
import type { DeviceAddress } from '../../../wire/mailbox.js';
import type { PresenceSecret } from '../../../wire/presence.js';
import type { Tx } from '../../client-store.js';
import { RETRY_COPY_LIFETIME_MS } from '../../limits.js';
import { queueControl, queueJob } from '../../outbox/jobs.js';
import { supports } from '../../pins.js';
import type { Needs } from '../parts.js';
import { ownPresenceSecret } from './secret.js';

export const PRESENCE_QUEUE = 'presence';

type Deps = Needs<'self' | 'config' | 'store' | 'events' | 'relay' | 'report' | 'outbox'>;

const markOf = ({ secret }: PresenceSecret): string => digest(secret);

/** With no pin yet, the job that fetches the account's key asks again. */
function mayWatch({ writtenTo, contacts, blocks }: Tables, accountId: string): boolean {
  const written = writtenTo.identityOf(accountId);
  return !!written && (contacts.get(accountId)?.identityKey ?? written) === written && !blocks.has(accountId);
}

/** Hands the secret to the accounts that this one writes to, where no direct message has carried it. */
function tellContacts(deps: Deps): (tx: Tx) => void {
  const { self, config, events, outbox } = deps;

  function tell(tx: Tx, secret: PresenceSecret, to: readonly (Partial<DeviceAddress> & { accountId: string })[]): void {
    const jobs = to.map(
      (address) =>
        ({ ...address, kind: 'presence', queue: `presence:${address.accountId}`, capability: 'people' }) as const,
    );
    if (jobs.length > 0) queueControl(deps, tx, { kind: 'presence', from: self.account, ...secret }, jobs);
  }

  function tellAllWhoLackIt(tx: Tx): void {
    if (!config.sharePresence) return;
    const secret = ownPresenceSecret(self, tx);
    const mark = markOf(secret);
    const accountIds = tx.writtenTo.notTold(mark).filter((accountId) => mayWatch(tx, accountId));
    for (const accountId of accountIds) tx.writtenTo.setTold(accountId, mark);
    tell(
      tx,
      secret,
      accountIds.map((accountId) => ({ accountId })),
    );
  }

  function noteFirst(tx: Tx, accountId: string, carried: PresenceSecret | undefined): void {
    if (carried) tx.writtenTo.setTold(accountId, markOf(carried));
    tellAllWhoLackIt(tx);
  }

  outbox.define({
    presence: {
      lifetimeMs: RETRY_COPY_LIFETIME_MS,
      isObsolete(tables, { accountId, serial }) {
        const carried = readPayloadOfKind('presence', tables.sends.payload(serial))?.content.secret;
        return !mayWatch(tables, accountId) || carried !== ownPresenceSecret(self, tables).secret;
      },
      // It is no fault, since the next direct message makes up for it, and so may the upkeep.
      onGivenUp(tx, { seq, accountId }, { retryable }) {
        if (tx.jobs.delete(seq) && retryable) tx.writtenTo.setTold(accountId, null);
      },
    },
  });
  const { firstWrittenTo, directMessageCame, blocksChanged, announced } = events.inCommit;
  firstWrittenTo.listen((tx, { accountId, presence }) => noteFirst(tx, accountId, presence));
  directMessageCame.listen((tx, { from, content: { to, toKey, presence } }) => {
    if (from === self.accountId && to && toKey && tx.writtenTo.add(accountIdOf(to), toKey))
      noteFirst(tx, accountIdOf(to), presence);
  });
  blocksChanged.listen(tellAllWhoLackIt);
  announced.listen((tx, device) => {
    const { accountId, deviceId } = device;
    if (config.sharePresence && mayWatch(tx, accountId) && supports(tx.contacts.get(accountId), deviceId, 'people'))
      tell(tx, ownPresenceSecret(self, tx), [{ accountId, deviceId }]);
  });
  return tellAllWhoLackIt;
}

/** Tells the Relay and the contacts what they need to show this account's presence. Gives what to do at each start and each upkeep. */
export function sharePresence(deps: Deps, link: PresenceLink | undefined): () => Promise<void> {
  const { self, config, store, events, relay, report, outbox } = deps;
  const tellAllWhoLackIt = tellContacts(deps);
  const shares = !!config.sharePresence;

  function shareOnSocket(): void {
    try {
      if (shares) link?.socket$.value?.({ type: 'share-presence', ...ownPresenceSecret(self, store.read()) });
    } catch (error) {
      report(error);
    }
  }

  /** The device that blocks may not be one that shares, and one that does may be offline. */
  async function updateRelay({ seq }: Job, call: RelayCall): Promise<void> {
    try {
      const { hasPresenceSecret } = await relay.keys.status(call);
      if (hasPresenceSecret) await link?.update({ ...ownPresenceSecret(self, store.read()), shares }, call);
    } catch (error) {
      if (!hasCode(error, 'DEVICE_REVOKED')) throw error;
    }
    await store.write(({ jobs }) => jobs.delete(seq));
  }

  /** Behind the job that may be under way, one more is enough. */
  function queueUpdate(tx: Tx): void {
    if (!link || tx.jobs.isLongerThan(PRESENCE_QUEUE, 1)) return;
    queueJob(deps, tx, {
      kind: 'update-presence',
      queue: PRESENCE_QUEUE,
      serial: store.nextSerial(),
      accountId: self.accountId,
    });
  }

  outbox.define({ 'update-presence': { lifetimeMs: RETRY_COPY_LIFETIME_MS, perform: updateRelay } });
  link?.socket$.subscribe(shareOnSocket);
  events.inCommit.blocksChanged.listen((tx, { hasBlockedAccount }) => {
    if (!hasBlockedAccount) return;
    queueUpdate(tx);
    tx.afterCommit(shareOnSocket);
  });

  return async () => {
    if (!shares && !store.read().settings.get('hasSharedPresence')) return;
    await store.write((tx) => {
      tx.settings.set('hasSharedPresence', shares || undefined);
      return shares ? tellAllWhoLackIt(tx) : queueUpdate(tx);
    });
  };
}
