import { toUtf8 } from '../../../core/bytes.js';
import type { Engine } from '../../../engine/engine.js';
import { type AccountSecrets, accountSecret } from '../../../protocol/keys.js';
import { lockBox, unlockBox } from '../../../protocol/secret-box.js';
import { requireFeature } from '../../../transport/features.js';
import type { RelayCall } from '../../../transport/relay-server.js';
import { parseJson } from '../../../wire/codec.js';
import type { KeyStatus } from '../../../wire/keys.js';
import type { Uses } from '../../core.js';

const PURPOSE = 'sealstream device name v1';
/** Most names fit one step, so their lengths do not show. */
const PADDING_STEP = 128;

const keyOf = ({ identityPrivateKey }: AccountSecrets): string => accountSecret(identityPrivateKey, PURPOSE, 32);

export function lockName(engine: Engine, account: AccountSecrets, name: string): string {
  const json = JSON.stringify(name);
  return lockBox(
    engine,
    keyOf(account),
    PURPOSE,
    json + ' '.repeat(PADDING_STEP - (toUtf8(json).length % PADDING_STEP)),
  );
}

export function unlockName(engine: Engine, account: AccountSecrets, box: string | undefined): string | undefined {
  const name = box && parseJson(unlockBox(engine, keyOf(account), PURPOSE, box) ?? '');
  return typeof name === 'string' && name !== '' ? name : undefined;
}

/** Uploads `deviceName`, if the Relay has another. */
export async function uploadName(
  { self, config, engine, relay }: Uses<'self' | 'config' | 'engine' | 'relay'>,
  status: KeyStatus,
  call: RelayCall,
): Promise<void> {
  const { deviceName } = config;
  if (deviceName === undefined || unlockName(engine, self, status.deviceName) === deviceName) return;
  await requireFeature(relay, 'device-names', call);
  await relay.keys.upload({ oneTimeKeys: [], deviceName: lockName(engine, self, deviceName) }, call);
}
