import { createHash } from 'node:crypto';
import {
  CiphertextMessageType,
  DecryptionErrorMessage,
  PreKeySignalMessage,
  sealedSenderDecryptToUsmc,
  SenderKeyMessage,
  SignalMessage,
} from '@signalapp/libsignal-client';
import MultiRecipientMessage from '@signalapp/libsignal-client/dist/SealedSenderMultiRecipientMessage.js';
import type { Enrolment } from '../../src/store/settings.js';
import type { Sql } from '../../src/store/sql.js';
import { tablesOf } from '../../src/store/tables.js';
import type { Traffic } from '../../src/testing/world/api.js';
import { accountIdOf } from '../../src/wire/account-name.js';
import { identityStoreOf } from '../protocol/support.js';

const HEADER_BYTES = 10;
/** In a prekey message, the protobuf field that holds the message proper. */
const INNER_MESSAGE_FIELD = 4;

export const POST_ROUTES = ['delivery/send', 'sealed/send', 'sealed/group'];

export type Self = Enrolment & { accountId: string; deviceId: number };

/** The address and the secrets of the device that owns a store. */
export function selfOf(sql: Sql): Self {
  const enrolment = tablesOf(sql).settings.get('enrolment')!;
  return { ...enrolment, accountId: accountIdOf(enrolment.account), deviceId: enrolment.deviceId! };
}

/** libsignal has no accessor for it. The first byte is a version, and every field is a varint or has a length. */
function innerMessage(bytes: Buffer): Buffer {
  PreKeySignalMessage.deserialize(bytes);
  let at = 1;
  const varint = () => {
    let value = 0;
    for (let shift = 0, more = true; more; shift += 7) {
      more = bytes[at] >= 128;
      value += (bytes[at++] & 127) * 2 ** shift;
    }
    return value;
  };
  for (;;) {
    const [tag, value] = [varint(), varint()];
    if (tag >> 3 === INNER_MESSAGE_FIELD) return bytes.subarray(at, at + value);
    if ((tag & 7) === 2) at += value;
  }
}

/** A message key is named by its chain and its place in it, which every Signal Protocol message shows. */
function useOf(type: CiphertextMessageType, bytes: Buffer): { key: string; ciphertext: string }[] {
  const ciphertext = createHash('sha256').update(bytes).digest('base64');
  if (type === CiphertextMessageType.PreKey) return useOf(CiphertextMessageType.Whisper, innerMessage(bytes));
  if (type === CiphertextMessageType.SenderKey) {
    const message = SenderKeyMessage.deserialize(bytes);
    return [{ key: `${message.distributionId()} ${message.chainId()} ${message.iteration()}`, ciphertext }];
  }
  if (type !== CiphertextMessageType.Whisper) return [];
  const ratchetKey = DecryptionErrorMessage.forOriginal(bytes, type, 0, 1).ratchetKey()!.serialize();
  return [
    { key: `${Buffer.from(ratchetKey).toString('base64')} ${SignalMessage.deserialize(bytes).counter()}`, ciphertext },
  ];
}

/** The message keys behind every post that set out, whatever became of it. `enrolments` hold the keys to the seals. */
export async function keyUses(posts: readonly Traffic[], enrolments: readonly Self[]) {
  const uses: { post: Traffic; key: string; ciphertext: string }[] = [];
  const seen = new Set<string>();

  async function unsealed(accountId: string, bytes: Uint8Array) {
    // An account that has reinstalled has had two identities.
    const identities = enrolments.filter((self) => self.accountId === accountId).map(identityStoreOf);
    const content = await Promise.any(identities.map((identity) => sealedSenderDecryptToUsmc(bytes, identity)));
    return useOf(content.msgType(), Buffer.from(content.contents()));
  }
  function open({ route }: Traffic, accountId: string, bytes: Buffer) {
    if (route === 'delivery/send') return useOf(bytes[HEADER_BYTES], bytes.subarray(HEADER_BYTES + 1));
    if (route === 'sealed/send') return unsealed(accountId, bytes);
    const shared = new MultiRecipientMessage(bytes);
    const [[firstId, first]] = Object.entries(shared.recipientsByServiceIdString());
    return unsealed(firstId, shared.messageForRecipient(first));
  }

  for (const post of posts) {
    const body: any = post.body;
    for (const { accountId, envelopes } of body.posts ?? [{ envelopes: [body] }]) {
      for (const { envelope } of envelopes) {
        if (seen.has(envelope)) continue;
        seen.add(envelope);
        for (const use of await open(post, accountId, Buffer.from(envelope, 'base64'))) uses.push({ post, ...use });
      }
    }
  }
  return uses;
}
