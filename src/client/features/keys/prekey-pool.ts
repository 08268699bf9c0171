import { fromBase64 } from '../../../core/bytes.js';
import type { Engine, PrivatePreKey } from '../../../engine/engine.js';
import { encodePreKey } from '../../../protocol/keys.js';
import type { Tables } from '../../../store/tables.js';
import type { RelayCall } from '../../../transport/relay-server.js';
import type { KeyStatus, KeyUpload, SignedPreKey } from '../../../wire/keys.js';
import type { Tx } from '../../client-store.js';
import type { Uses } from '../../core.js';
import { ONE_TIME_KEYS, SIGNED_KEY_ROTATION_MS } from '../../limits.js';

type Deps = Uses<'self' | 'config' | 'engine' | 'store' | 'relay' | 'oneTimeKeys'>;

export function addPreKeys(
  engine: Engine,
  tables: Tables,
  identityPrivateKey: string,
  now: number,
  wanted: { signed: boolean; oneTime: number },
): void {
  let keyId = tables.settings.get('lastKeyId') ?? 0;
  const add = (signed: boolean): void =>
    tables.keys.addPreKey(engine.newPreKey(fromBase64(identityPrivateKey), ++keyId, signed), now);
  if (wanted.signed) add(true);
  for (let count = 0; count < wanted.oneTime; count++) add(false);
  if (wanted.signed || wanted.oneTime > 0) tables.settings.set('lastKeyId', keyId);
}

export function publicHalves(engine: Engine, keys: readonly PrivatePreKey[]): KeyUpload {
  const signed = keys.findLast((key) => key.signed);
  const oneTimeKeys = keys
    .filter((key) => !key.signed)
    .slice(-ONE_TIME_KEYS)
    .map((key) => encodePreKey(engine, key));
  return { signedKey: signed && (encodePreKey(engine, signed) as SignedPreKey), oneTimeKeys };
}

/** Private halves are committed before their upload, and an upload that got no answer is repeated, not replaced. */
function planUpload({ self, config, engine, oneTimeKeys }: Deps, tx: Tx, status: KeyStatus): KeyUpload | undefined {
  const { settings, keys, now, stamp } = tx;
  const wasRestored = status.lastKeyId > (settings.get('lastKeyId') ?? 0);
  if (wasRestored) {
    settings.set('lastKeyId', status.lastKeyId);
    settings.set('dropKeysBelow', status.lastKeyId + 1);
  }
  const usable = wasRestored ? 0 : status.oneTimeKeyCount;
  keys.retirePreKeys(false, status.lastKeyId, usable, stamp);
  keys.retirePreKeys(true, status.lastKeyId, wasRestored ? 0 : 1, stamp);

  const isLow = usable < oneTimeKeys / 2 && keys.preKeysAbove(status.lastKeyId).every(({ signed }) => signed);
  const isOld = Math.abs(now - (keys.signedKeyCreatedAt() ?? -Infinity)) >= SIGNED_KEY_ROTATION_MS;
  addPreKeys(engine, tx, self.identityPrivateKey, now, { signed: isOld, oneTime: isLow ? oneTimeKeys - usable : 0 });

  const unsent = keys.preKeysAbove(status.lastKeyId);
  const sealedFromAnyone =
    config.acceptSealedFromAnyone === settings.get('sealedFromAnyone') ? undefined : config.acceptSealedFromAnyone;
  if (unsent.length === 0 && sealedFromAnyone === undefined) return undefined;
  return { ...publicHalves(engine, unsent), dropBelow: settings.get('dropKeysBelow'), sealedFromAnyone };
}

/** Refills the one-time prekeys, and rotates the signed prekey with its last-resort Kyber key. */
export async function refreshPreKeys(deps: Deps, status: KeyStatus, call: RelayCall): Promise<void> {
  const upload = await deps.store.write((tx) => planUpload(deps, tx, status));
  if (!upload) return;
  await deps.relay.keys.upload(upload, call);
  await deps.store.write(({ settings }) => {
    settings.set('dropKeysBelow', undefined);
    if (upload.sealedFromAnyone !== undefined) settings.set('sealedFromAnyone', upload.sealedFromAnyone);
  });
}
