import { accountSecret } from '../../../protocol/keys.js';
import type { Tables } from '../../../store/tables.js';
import { PRESENCE_SECRET_BYTES, type PresenceSecret } from '../../../wire/presence.js';
import type { Self } from '../../core.js';

/** It follows from the block list, so all of an account's devices have the same one, and each block replaces it. */
export function ownPresenceSecret({ identityPrivateKey }: Self, { blocks }: Tables): PresenceSecret {
  const { version, checksum } = blocks.summary();
  const purpose = `sealstream presence v1 ${version} ${checksum}`;
  return { version, secret: accountSecret(identityPrivateKey, purpose, PRESENCE_SECRET_BYTES) };
}
