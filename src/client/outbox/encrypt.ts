import type { Bytes } from '../../crypto/bytes.js';
import { retryRequestCiphertext } from '../../crypto/ciphertext.js';
import { type EnvelopeHeader, identifiedEnvelope, sealedContent, sealedEnvelope } from '../../crypto/envelopes.js';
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
}

/** Encrypts a letter for each device on its route. The ratchet steps are committed before the post can leave. */
export async function encryptPost(
  context: Context,
  tx: Tx,
  address: Address,
  { contact, devices, seal }: Route,
  letter: Letter,
): Promise<PairwisePost> {
  const { accountId, identityKey } = contact;
  const { serial, payload, replaces = [], relayReceiptFor } = letter;
  const ephemeral = address.channel === 'ephemeral-out';
  const envelopes: Post['envelopes'][number][] = [];
  for (const { deviceId, registrationId } of devices) {
    const peer = { accountId, deviceId, identityKey };
    const ciphertext = letter.isRetryRequest
      ? retryRequestCiphertext(payload)
      : await tx.sessions.encrypt(
          peer,
          identityKey,
          address.channel,
          writePlaintext({ serial, ephemeral, accessKey: context.self.accessKey, replaces, payload }),
        );
    const envelope = seal
      ? await sealedEnvelope(context.local, peer, sealedContent(letter, ciphertext, seal.certificate))
      : identifiedEnvelope(letter, ciphertext);
    envelopes.push({ deviceId, registrationId, envelope });
  }
  const sessions = ephemeral && tx.contacts.get(accountId)?.ephemeral;
  if (sessions) tx.contacts.update(accountId, { ephemeral: { ...sessions, sent: sessions.sent + 1 } });
  const post: Post = {
    key: seal ? sealedPostKey() : identifiedPostKey(relayReceiptFor ?? serial),
    accountId,
    envelopes,
    partial: address.deviceId !== undefined || undefined,
    ephemeral: ephemeral || undefined,
    relayReceipt: (relayReceiptFor !== undefined && !seal) || undefined,
  };
  const turns = devices.map(({ deviceId }) => tx.sessions.turns({ accountId, deviceId }, address.channel));
  return { post, turns, sealedUntil: seal?.until };
}

/** Whether so many later posts have passed this one that its recipient is about to forget its keys. */
export function isOvertaken(tx: Tx, { post: { accountId, envelopes }, turns }: PairwisePost): boolean {
  return envelopes.some(
    ({ deviceId }, index) =>
      tx.sessions.turns({ accountId, deviceId }, 'durable') - (turns[index] ?? 0) >= TURNS_BEFORE_RENEWAL,
  );
}
