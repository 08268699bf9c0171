import { hasCode, SealstreamError } from '../../core/errors.js';
import { isPublicKey } from '../../crypto/identity.js';
import type { Channel } from '../../crypto/key-storage.js';
import type { RelayCall } from '../../transport/relay-server.js';
import type { AccountKeys } from '../../wire/keys.js';
import { ACCOUNTS_PER_CLAIM } from '../../wire/limits.js';
import type { Context, Tx } from '../context.js';
import { inBatches } from '../queues.js';
import { checkNotRejected, deviceList, noteChangedKey } from './pins.js';

/** What we lack of an account: its identity, its device list, or sessions. */
export interface Want {
  readonly accountId: string;
  readonly name?: string;
  readonly channel: Channel;
  /** The devices that need a session. Undefined: all of them. */
  readonly deviceIds?: readonly number[];
  /** The one device that will do. */
  readonly only?: number;
}

/** Resolves once the want is met, or the account's identity is found changed. */
export type Directory = (want: Want, call: RelayCall) => Promise<void>;

/** What can be wrong with one account of a claim. */
export const ACCOUNT_REFUSALS = ['UNKNOWN_ACCOUNT', 'INVALID_PREKEYS', 'IDENTITY_REJECTED'];

const CONCURRENT_CLAIMS = 4;

function merged(wants: readonly Want[]): Want[] {
  const byAccount = new Map<string, Want>();
  for (const want of wants) {
    const other = byAccount.get(want.accountId);
    byAccount.set(want.accountId, other ? { ...want, name: want.name ?? other.name, deviceIds: undefined } : want);
  }
  return [...byAccount.values()];
}

async function learn(
  context: Context,
  tx: Tx,
  { accountId, name, channel }: Want,
  keys: AccountKeys | undefined,
): Promise<void> {
  if (!keys)
    throw new SealstreamError('UNKNOWN_ACCOUNT', `The Relay has no account named ${JSON.stringify(name ?? accountId)}`);
  const { identityKey, sealedFromAnyone } = keys;
  const isOwn = accountId === context.self.accountId;
  if (!isPublicKey(identityKey) || (isOwn && identityKey !== context.self.identityKey)) {
    throw new SealstreamError('INVALID_PREKEYS', 'The Relay gave an identity key that cannot be right');
  }
  const known = tx.contacts.get(accountId);
  checkNotRejected(known, identityKey);
  const contact = { ...known, accountId, name: known?.name ?? name, identityKey: known?.identityKey ?? identityKey };
  if (contact.identityKey !== identityKey) return noteChangedKey(context, tx, contact, identityKey);

  for (const { signedKey, ...device } of keys.devices) {
    const isSelf = isOwn && device.deviceId === context.self.deviceId;
    if (!signedKey || isSelf || tx.sessions.canEncrypt({ ...device, accountId }, channel)) continue;
    await tx.sessions.start(accountId, identityKey, { ...device, signedKey }, channel);
  }
  tx.contacts.set({ ...contact, sealedFromAnyone, devices: deviceList(context, accountId, keys.devices) });
}

/** Claims prekeys, in chunks, pins identities on first use, and starts sessions. */
export function keyDirectory(context: Context): Directory {
  const claim = inBatches<{ want: Want; call: RelayCall }, void>(context.runtime, {
    maxSize: ACCOUNTS_PER_CLAIM,
    concurrency: CONCURRENT_CLAIMS,
    async run(items, channel) {
      const wants = merged(items.map(({ want }) => want));
      const accounts = wants.map(({ accountId, deviceIds }) => ({ accountId, deviceIds }));
      // An ephemeral session spends no one-time key, so that it opens again after any number of missed messages.
      const request = { accounts, oneTime: channel === 'durable' };
      const claimed = await context.relay.keys.claim(request, (items.at(-1) as { call: RelayCall }).call);
      const answers = new Map(claimed.map((keys) => [keys.accountId, keys]));

      return context.transact(async (tx) => {
        const refusals = new Map<string, Error>();
        for (const want of wants) {
          await learn(context, tx, want, answers.get(want.accountId)).catch((error: unknown) => {
            if (!hasCode(error, ...ACCOUNT_REFUSALS)) throw error;
            refusals.set(want.accountId, error);
          });
        }
        return items.map(({ want: { accountId, only } }) => {
          const isGone =
            only !== undefined && !answers.get(accountId)?.devices.some(({ deviceId }) => deviceId === only);
          return (
            refusals.get(accountId) ??
            (isGone ? new SealstreamError('UNKNOWN_DEVICE', 'The device is no longer registered') : undefined)
          );
        });
      });
    },
  });
  return (want, call) => claim({ want, call }, want.channel);
}
