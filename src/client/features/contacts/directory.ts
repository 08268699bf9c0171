import { hasCode, SealstreamError } from '../../../core/errors.js';
import { isPublicKey } from '../../../protocol/keys.js';
import type { RelayCall } from '../../../transport/relay-server.js';
import { quoted } from '../../../wire/hidden-characters.js';
import type { AccountKeys } from '../../../wire/keys.js';
import { ACCOUNTS_PER_CLAIM } from '../../../wire/limits.js';
import { groupBy, inBatches, inTurns } from '../../concurrency.js';
import type { Uses } from '../../core.js';
import type { KeyOperation } from '../../key-operations.js';
import type { KeyRequest, Lookups } from '../../outbox/deps.js';
import { contactOf, deviceList, noteChangedKey, rejectionOf } from '../../pins.js';

/** What can be wrong with one account of a claim. */
export const ACCOUNT_REFUSALS = ['UNKNOWN_ACCOUNT', 'INVALID_PREKEYS', 'IDENTITY_REJECTED'];

const CONCURRENT_CLAIMS = 4;

type Deps = Uses<'self' | 'engine' | 'events' | 'withKeys' | 'relay' | 'nextTurn'>;

/** Two requests for one account become one for all of its devices. */
function merged([first, ...others]: [KeyRequest, ...KeyRequest[]]): KeyRequest {
  if (others.length === 0) return first;
  return { ...first, name: first.name ?? others.find(({ name }) => name)?.name, deviceIds: undefined };
}

async function learn(deps: Deps, op: KeyOperation, request: KeyRequest, keys: AccountKeys | undefined): Promise<void> {
  const { self, engine } = deps;
  const { accountId, name, channel } = request;
  if (!keys)
    throw new SealstreamError('UNKNOWN_ACCOUNT', `The Relay has no account named ${quoted(name ?? accountId)}`);
  const { identityKey, sealedFromAnyone } = keys;
  const isOwn = accountId === self.accountId;
  if (!isPublicKey(engine, identityKey) || (isOwn && identityKey !== self.identityKey))
    throw new SealstreamError('INVALID_PREKEYS', 'The Relay gave an identity key that cannot be right');
  const known = contactOf(self, op.tables, accountId);
  const rejection = rejectionOf(known, identityKey);
  if (rejection) throw rejection;

  for (const { signedKey, ...device } of (known?.identityKey ?? identityKey) === identityKey ? keys.devices : []) {
    const isSelf = isOwn && device.deviceId === self.deviceId;
    if (!signedKey || isSelf || op.sessions.canEncrypt({ ...device, accountId }, channel)) continue;
    await op.sessions.start(accountId, identityKey, { ...device, signedKey }, channel);
  }
  op.write((tx) => {
    const latest = contactOf(self, tx, accountId);
    const contact = { accountId, identityKey, ...latest, name: latest?.name ?? name };
    if (contact.identityKey !== identityKey) noteChangedKey(deps, tx, contact, identityKey);
    else tx.contacts.set({ ...contact, sealedFromAnyone, devices: deviceList(self, accountId, keys.devices) });
  });
}

/** Claims prekeys, in batches, pins identities on first use, and starts sessions. */
export function keyDirectory(deps: Deps): Lookups['claimKeys'] {
  const claim = inBatches<{ request: KeyRequest; call: RelayCall }, void>({
    maxSize: ACCOUNTS_PER_CLAIM,
    nextTurn: deps.nextTurn,
    inTurn: inTurns(CONCURRENT_CLAIMS),
    async run(items, channel) {
      const asked = items.map(({ request }) => request);
      const requests = groupBy(asked, ({ accountId }) => accountId).map(merged);
      const accounts = requests.map(({ accountId, deviceIds }) => ({ accountId, deviceIds }));
      // An ephemeral session spends no one-time key, so that it opens again after any number of missed messages.
      const oneTime = channel === 'durable';
      const claimed = await deps.relay.keys.claim({ accounts, oneTime }, (items.at(-1) ?? items[0]).call);
      const answers = new Map(claimed.map((keys) => [keys.accountId, keys]));

      const refusals = new Map<string, Error>();
      const accountIds = accounts.map(({ accountId }) => accountId);
      await deps.withKeys(accountIds, async (op) => {
        for (const request of requests) {
          await learn(deps, op, request, answers.get(request.accountId)).catch((error: unknown) => {
            if (!hasCode(error, ...ACCOUNT_REFUSALS)) throw error;
            refusals.set(request.accountId, error);
          });
        }
      });
      return asked.map(({ accountId, only }) => {
        const isGone = only !== undefined && !answers.get(accountId)?.devices.some(({ deviceId }) => deviceId === only);
        const gone = isGone ? new SealstreamError('UNKNOWN_DEVICE', 'The device is no longer registered') : undefined;
        return refusals.get(accountId) ?? gone;
      });
    },
  });
  return (request, call) => claim({ request, call }, request.channel);
}
