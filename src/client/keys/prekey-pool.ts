import type { PrivatePreKey } from '../../crypto/key-storage.js';
import { generatePreKey, publicPreKey, publicSignedPreKey } from '../../crypto/prekeys.js';
import type { Tables } from '../../store/tables.js';
import type { RelayCall } from '../../transport/relay-server.js';
import type { KeyStatus, KeyUpload } from '../../wire/keys.js';
import type { Context, Tx } from '../context.js';
import { ONE_TIME_KEYS, ONE_TIME_KEYS_LOW, SIGNED_KEY_ROTATION_MS } from '../limits.js';

export function addPreKeys(
  tables: Tables,
  identityPrivateKey: string,
  now: number,
  wanted: { signed: boolean; oneTime: number },
): void {
  let keyId = tables.settings.get('lastKeyId') ?? 0;
  const add = (signed: boolean): void =>
    tables.keys.addPreKey(generatePreKey(identityPrivateKey, ++keyId, signed), now);
  if (wanted.signed) add(true);
  for (let count = 0; count < wanted.oneTime; count++) add(false);
  if (wanted.signed || wanted.oneTime > 0) tables.settings.set('lastKeyId', keyId);
}

export function publicHalves(keys: readonly PrivatePreKey[]): KeyUpload {
  const signed = keys.findLast((key) => key.signed);
  const oneTimeKeys = keys
    .filter((key) => !key.signed)
    .slice(-ONE_TIME_KEYS)
    .map(publicPreKey);
  return { signedKey: signed && publicSignedPreKey(signed), oneTimeKeys };
}

/** Private halves are committed before their upload, and an upload that got no answer is repeated, not replaced. */
function planUpload({ self, config, oneTimeKeys }: Context, tx: Tx, status: KeyStatus): KeyUpload | undefined {
  const { settings, keys, now, stamp } = tx;
  const wasRestored = status.lastKeyId > (settings.get('lastKeyId') ?? 0);
  if (wasRestored) {
    settings.set('lastKeyId', status.lastKeyId);
    settings.set('dropKeysBelow', status.lastKeyId + 1);
  }
  const usable = wasRestored ? 0 : status.oneTimeKeyCount;
  keys.retirePreKeys(false, status.lastKeyId, usable, stamp);
  keys.retirePreKeys(true, status.lastKeyId, wasRestored ? 0 : 1, stamp);

  const lowMark = oneTimeKeys * (ONE_TIME_KEYS_LOW / ONE_TIME_KEYS);
  const isLow = usable < lowMark && keys.preKeysAbove(status.lastKeyId).every(({ signed }) => signed);
  const isOld = Math.abs(now - (keys.signedKeyCreatedAt() ?? -Infinity)) >= SIGNED_KEY_ROTATION_MS;
  addPreKeys(tx, self.identityPrivateKey, now, { signed: isOld, oneTime: isLow ? oneTimeKeys - usable : 0 });

  const unsent = keys.preKeysAbove(status.lastKeyId);
  const sealedFromAnyone =
    config.acceptSealedFromAnyone === settings.get('sealedFromAnyone') ? undefined : config.acceptSealedFromAnyone;
  if (unsent.length === 0 && sealedFromAnyone === undefined) return undefined;
  return { ...publicHalves(unsent), dropBelow: settings.get('dropKeysBelow'), sealedFromAnyone };
}

/** Refills the one-time prekeys, and rotates the signed prekey with its last-resort Kyber key. */
export async function refreshPreKeys(context: Context, status: KeyStatus, call: RelayCall): Promise<void> {
  const upload = await context.transact((tx) => planUpload(context, tx, status));
  if (!upload) return;
  await context.relay.keys.upload(upload, call);
  await context.transact(({ settings }) => {
    settings.set('dropKeysBelow', undefined);
    if (upload.sealedFromAnyone !== undefined) settings.set('sealedFromAnyone', upload.sealedFromAnyone);
  });
}
