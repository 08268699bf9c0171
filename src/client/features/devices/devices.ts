import { toUtf8 } from '../../../core/bytes.js';
import { linkSecrets, newLinkCode } from '../../../protocol/link-code.js';
import { LINK_LIFETIME_MS, MAX_DEVICE_ID } from '../../../wire/limits.js';
import type { Devices } from '../../api.js';
import type { Tx } from '../../client-store.js';
import type { Self } from '../../core.js';
import { check, is } from '../../input.js';
import { queueControl } from '../../outbox/jobs.js';
import { mergeBlocks } from '../blocks/block-list.js';
import { hasJoined, refOf } from '../groups/membership.js';
import { noticeQueueOf } from '../groups/notices.js';
import type { GroupSync } from '../groups/sync.js';
import type { Needs } from '../parts.js';
import { deviceCalls, type LinkPayload, lockLink } from './link.js';
import { unlockName } from './names.js';

/** Without names, these fit a link. Further contacts are pinned on first use, and further groups follow by mail. */
const MAX_LINKED_PINS = 10_000;
const MAX_LINKED_GROUPS = 3000;
/** Leaves room for the encryption and for base64 within the Relay's 4 MiB. */
const MAX_LINK_BYTES = 3_000_000;

const REMEMBERED_LINKS = 100;

function linkPayload(self: Self, tx: Tx): LinkPayload {
  const { account, identityPrivateKey, accessKey, trustRoot } = self;
  const pins = tx.contacts
    .all()
    .filter(({ identityKey }) => identityKey)
    .slice(0, MAX_LINKED_PINS)
    .map(({ accountId, identityKey, name, accessKey, trusted, presence }) => ({
      accountId,
      identityKey,
      name,
      accessKey,
      trusted,
      presence,
    }));
  const groups = tx.groups
    .all()
    .filter((group) => hasJoined(group, self.accountId))
    .slice(0, MAX_LINKED_GROUPS)
    .map(refOf);
  const payload = { version: 1, account, identityPrivateKey, accessKey, trustRoot, pins, groups } as const;
  const writtenTo = pins.flatMap(({ accountId, identityKey }) =>
    tx.writtenTo.identityOf(accountId) === identityKey ? accountId : [],
  );
  const whole = { ...payload, writtenTo, blocks: tx.blocks.all() };
  if (toUtf8(JSON.stringify(whole)).length <= MAX_LINK_BYTES) return whole;
  // A contact's name and presence secret come again with their next message, and the block list follows by mail.
  return { ...payload, pins: pins.map((pin) => ({ ...pin, name: undefined, presence: undefined })) };
}

/** `client.devices`. */
export function deviceCommands(parts: Needs<'self' | 'engine' | 'store' | 'relay' | 'call' | 'lookups'>): Devices {
  const { self, engine, store, relay, lookups } = parts;
  return {
    async createLinkCode() {
      const call = parts.call();
      const code = newLinkCode();
      const secrets = linkSecrets(code);
      await lookups.confirmClock(call);
      const payload = await store.write((tx) => {
        // Twice the code's life, since it starts only when the Relay has the link.
        tx.settings.set('linkOpenUntil', tx.now + 2 * LINK_LIFETIME_MS);
        tx.settings.set('linkIds', [...(tx.settings.get('linkIds') ?? []), secrets.linkId].slice(-REMEMBERED_LINKS));
        return lockLink(engine, secrets, linkPayload(self, tx));
      });
      await deviceCalls(relay).createLink({ linkId: secrets.linkId, payload }, call);
      return code;
    },

    async list() {
      const devices = await deviceCalls(relay).list(parts.call());
      return devices.map(({ deviceId, createdAt, lastSeenAt, name: box }) => {
        const name = unlockName(engine, self, box);
        return {
          deviceId,
          createdAt,
          current: deviceId === self.deviceId,
          ...(name && { name }),
          ...(lastSeenAt !== undefined && { lastSeenAt }),
        };
      });
    },

    async remove(deviceId) {
      check('deviceId', deviceId, is.integerUpTo(MAX_DEVICE_ID));
      await deviceCalls(relay).remove(deviceId, parts.call());
      // The list is asked for anew, since the removed device may have linked one that we have not heard of.
      await store.write(({ contacts }) => contacts.update(self.accountId, { devices: undefined }));
    },
  };
}

/** A newly linked device greets the others, and fetches the account's groups. Their answers make up for any that it misses. */
export async function introduceDevice(
  parts: Needs<'self' | 'config' | 'store' | 'events' | 'call' | 'report'>,
  groupSync: GroupSync,
  { groups = [], blocks = [], writtenTo = [] }: Partial<LinkPayload> = {},
): Promise<void> {
  const { accountId, account, linkId } = parts.self;
  const historyFor = parts.config.history ? linkId : undefined;
  await parts.store.write((tx) => {
    queueControl(parts, tx, { kind: 'linked', from: account, historyFor }, [
      { kind: 'notice', queue: noticeQueueOf(accountId), accountId, name: account },
    ]);
    mergeBlocks(parts, tx, blocks);
    for (const contact of writtenTo) tx.writtenTo.add(contact, tx.contacts.get(contact)?.identityKey ?? '');
    const enrolment = tx.settings.get('enrolment');
    tx.settings.set('enrolment', enrolment && { ...enrolment, linkId: undefined });
  });
  try {
    for (const group of groups) await groupSync.refresh(group.groupId, parts.call(), group);
  } catch (error) {
    parts.report(error);
  }
}
