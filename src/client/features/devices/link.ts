import * as t from 'io-ts';
import { SealstreamError } from '../../../core/errors.js';
import type { Engine } from '../../../engine/engine.js';
import { blockEntry } from '../../../protocol/blocks.js';
import { groupRef } from '../../../protocol/content.js';
import type { LinkSecrets } from '../../../protocol/link-code.js';
import { lockBox, unlockBox } from '../../../protocol/secret-box.js';
import type { RelayCalls } from '../../../transport/relay-server.js';
import { base64, parseJson, shape } from '../../../wire/codec.js';
import { accessKey, accountId, publicKey } from '../../../wire/keys.js';
import { presenceSecret } from '../../../wire/presence.js';

const pin = shape(
  { accountId, identityKey: publicKey },
  { name: t.string, accessKey, trusted: t.boolean, presence: presenceSecret },
);

const linkPayload = shape(
  {
    version: t.literal(1),
    account: t.string,
    identityPrivateKey: base64(32),
    accessKey,
    /** So that the new device takes nobody's identity on the Relay's word that this one knows better. */
    pins: t.array(pin),
    groups: t.array(groupRef),
  },
  { trustRoot: publicKey, blocks: t.array(blockEntry), writtenTo: t.array(accountId) },
);

/** What a device hands to the next one, end-to-end encrypted under the link code. */
export type LinkPayload = t.TypeOf<typeof linkPayload>;

const PURPOSE = 'sealstream link v1';

export function lockLink(engine: Engine, { key }: LinkSecrets, payload: LinkPayload): string {
  return lockBox(engine, key, PURPOSE, JSON.stringify(payload));
}

export function unlockLink(engine: Engine, { key }: LinkSecrets, box: string): LinkPayload {
  const payload = parseJson(unlockBox(engine, key, PURPOSE, box) ?? '');
  if (linkPayload.is(payload)) return payload;
  throw new SealstreamError(
    'LINK_CODE_INVALID',
    'What the Relay holds under the link code was not made with it, or by a newer release',
  );
}

export function deviceCalls(relay: RelayCalls): NonNullable<RelayCalls['devices']> {
  if (!relay.devices) throw new SealstreamError('UNSUPPORTED', 'The relay does not offer further devices');
  return relay.devices;
}
