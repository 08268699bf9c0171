import type { Bytes } from '../../crypto/bytes.js';
import { retryRequestCiphertext } from '../../crypto/ciphertext.js';
import { type EnvelopeHeader, envelopeFor } from '../../crypto/envelopes.js';
import { identifiedPostKey, sealedPostKey } from '../../crypto/labels.js';
import type { PairwisePost } from '../../store/jobs.js';
import type { Post } from '../../wire/posts.js';
import { writePlaintext } from '../content/plaintext.js';
import type { Context, Tx } from '../context.js';
import { TURNS_BEFORE_RENEWAL } from '../limits.js';
import type { Address, Route } from './addressing.js';

/** What one post carries. */
export interface Letter extends EnvelopeHeader {
  readonly payload: Bytes;
  /** The payload is a retry request, which travels unencrypted, since the session may be what is broken. */
  readonly isRetryRequest?: boolean;
  readonly replaces?: readonly number[];
  /** The send that a Relay receipt for it should name. */
  readonly relayReceiptFor?: number;
  /** An overtaken post of this letter, which the Relay may have accepted. */
  readonly repeats?: PairwisePost;
}

export function plaintextOf({ self }: Context, { channel }: Address, letter: Letter): Bytes {
  const { serial, payload, replaces = [] } = letter;
  return writePlaintext({
    serial,
    ephemeral: channel === 'ephemeral-out',
    accessKey: self.accessKey,
    replaces,
    payload,
  });
}

/** A repeat keeps its key, so that the Relay knows it. But no key may link a sealed post to an identified one. */
function keyOf({ serial, relayReceiptFor, repeats }: Letter, isSealed: boolean): string {
  if (repeats && (repeats.sealedUntil !== undefined) === isSealed) return repeats.post.key;
  return isSealed ? sealedPostKey() : identifiedPostKey(relayReceiptFor ?? serial);
}

/** The post for a letter's envelopes: one for each device on its route, just encrypted. */
export function postOf(
  tx: Tx,
  { accountId, deviceId: only, channel }: Address,
  { devices, seal }: Route,
  letter: Letter,
  envelopes: readonly string[],
): PairwisePost {
  const post: Post = {
    key: keyOf(letter, !!seal),
    accountId,
    envelopes: devices.map(({ deviceId, registrationId }, index) => ({
      deviceId,
      registrationId,
      envelope: envelopes[index] as string,
    })),
    partial: only !== undefined || undefined,
    ephemeral: channel === 'ephemeral-out' || undefined,
    relayReceipt: (letter.relayReceiptFor !== undefined && !seal) || undefined,
  };
  const turns = devices.map(({ deviceId }) => (channel === 'durable' ? tx.sessions.turns({ accountId, deviceId }) : 0));
  return { post, turns, sealedUntil: seal?.until };
}

/** Encrypts a letter for each device on its route. The ratchet steps are committed before the post can leave. */
export async function encryptPost(
  context: Context,
  tx: Tx,
  address: Address,
  route: Route,
  letter: Letter,
): Promise<PairwisePost> {
  const { accountId, identityKey } = route.contact;
  const envelopes: string[] = [];
  for (const { deviceId } of route.devices) {
    const peer = { accountId, deviceId, identityKey };
    const ciphertext = letter.isRetryRequest
      ? retryRequestCiphertext(letter.payload)
      : await tx.sessions.encrypt(peer, identityKey, address.channel, plaintextOf(context, address, letter));
    envelopes.push(await envelopeFor(context.local, peer, letter, ciphertext, route.seal?.certificate));
  }
  const sessions = address.channel === 'ephemeral-out' && tx.contacts.get(accountId)?.ephemeral;
  if (sessions) tx.contacts.update(accountId, { ephemeral: { ...sessions, sent: sessions.sent + 1 } });
  return postOf(tx, address, route, letter, envelopes);
}

/** Whether so many later posts have passed this durable one that its recipient is about to forget its keys. */
export function isOvertaken(tx: Tx, { post: { accountId, envelopes }, turns }: PairwisePost): boolean {
  return envelopes.some(
    ({ deviceId }, index) => tx.sessions.turns({ accountId, deviceId }) - (turns[index] ?? 0) >= TURNS_BEFORE_RENEWAL,
  );
}
