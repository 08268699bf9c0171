import type { Bytes } from '../../core/bytes.js';
import type { Ciphertext } from '../../engine/engine.js';
import { CAPABILITIES, OWN_CAPABILITIES } from '../../protocol/content.js';
import { type EnvelopeHeader, identifiedEnvelope } from '../../protocol/envelopes.js';
import { identifiedPostKey, sealedPostKey } from '../../protocol/ids.js';
import { writePlaintext } from '../../protocol/plaintext.js';
import type { PairwisePost } from '../../store/jobs.js';
import type { DeviceRef } from '../../wire/keys.js';
import type { Uses } from '../core.js';
import type { KeyOperation } from '../key-operations.js';
import { TURNS_BEFORE_RENEWAL } from '../limits.js';
import type { Destination, Route } from './routes.js';

/** What one post carries. */
export interface PostContent extends EnvelopeHeader {
  readonly payload: Bytes;
  /** The payload is a retry request, which travels unencrypted, since the session may be what is broken. */
  readonly isRetryRequest?: boolean;
  readonly replaces?: readonly number[];
  /** Whether it is worth waking a device for. */
  readonly wakes?: boolean;
  /** The send that a Relay receipt for it should name. */
  readonly relayReceiptFor?: number;
  /** An overtaken post of this content, which the Relay may have accepted. */
  readonly repeats?: PairwisePost;
}

export function plaintextOf(
  { self: { accessKey }, config }: Uses<'self' | 'config'>,
  content: PostContent,
  ephemeral: boolean,
): Bytes {
  const { serial, payload, replaces = [] } = content;
  const capabilities = OWN_CAPABILITIES | (config.history ? CAPABILITIES.history : 0);
  return writePlaintext({ serial, ephemeral, accessKey, replaces, payload, capabilities });
}

/** A repeat keeps its key, so that the Relay knows it. But no key may link a sealed post to an identified one. */
function keyOf({ serial, relayReceiptFor, repeats }: PostContent, isSealed: boolean): string {
  if (repeats && (repeats.sealedUntil !== undefined) === isSealed) return repeats.post.key;
  return isSealed ? sealedPostKey() : identifiedPostKey(relayReceiptFor ?? serial);
}

/** One post for each content, with an envelope for each device on the route. None may leave before `op` is committed. */
export async function encryptPosts(
  { self, config, engine, envelopes }: Uses<'self' | 'config' | 'engine' | 'envelopes'>,
  op: KeyOperation,
  { accountId, deviceId: only, channel }: Destination,
  { contact: { identityKey }, devices, seal }: Route,
  contents: readonly PostContent[],
): Promise<PairwisePost[]> {
  const ephemeral = channel === 'ephemeral-out';

  async function envelopesFor({ deviceId }: DeviceRef): Promise<string[]> {
    const secret = contents.filter(({ isRetryRequest }) => !isRetryRequest);
    const plaintexts = secret.map((content) => plaintextOf({ self, config }, content, ephemeral));
    const peer = { accountId, deviceId, identityKey };
    const ciphertexts = secret.length > 0 ? [...(await op.sessions.encrypt(peer, channel, plaintexts))] : [];
    const unsealed = contents.map(({ serial, application, isRetryRequest, payload }) => ({
      serial,
      application,
      ciphertext: isRetryRequest ? engine.wrapRetryRequest(payload) : (ciphertexts.shift() as Ciphertext),
    }));
    return seal ? envelopes.seal(seal.certificate, identityKey, unsealed) : unsealed.map(identifiedEnvelope);
  }

  const byDevice = await Promise.all(devices.map(envelopesFor));
  if (ephemeral) {
    op.write(({ contacts }) => {
      const used = contacts.get(accountId)?.ephemeral;
      if (used) contacts.update(accountId, { ephemeral: { ...used, sent: used.sent + contents.length } });
    });
  }
  const turns = devices.map(({ deviceId }) => (ephemeral ? 0 : op.sessions.turns({ accountId, deviceId })));
  return contents.map((content, index) => ({
    post: {
      key: keyOf(content, !!seal),
      accountId,
      envelopes: devices.map(({ deviceId, registrationId }, at) => ({
        deviceId,
        registrationId,
        envelope: byDevice[at]?.[index] as string,
      })),
      partial: only !== undefined || undefined,
      ephemeral: ephemeral || undefined,
      wake: content.wakes || ephemeral ? undefined : false,
      relayReceipt: (content.relayReceiptFor !== undefined && !seal) || undefined,
    },
    turns,
    sealedUntil: seal?.until,
  }));
}

/** Whether so many later posts have passed this durable one that its recipient is about to forget its keys. */
export function isOvertaken({ sessions }: KeyOperation, { post, turns }: PairwisePost): boolean {
  const { accountId, envelopes, ephemeral } = post;
  const turnsSince = ({ deviceId }: DeviceRef, at: number): number =>
    sessions.turns({ accountId, deviceId }) - (turns[at] ?? 0);
  return !ephemeral && envelopes.some((device, at) => turnsSince(device, at) >= TURNS_BEFORE_RENEWAL);
}
