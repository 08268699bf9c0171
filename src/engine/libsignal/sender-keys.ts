import {
  groupDecrypt,
  groupEncrypt,
  processSenderKeyDistributionMessage,
  SenderKeyDistributionMessage,
  SenderKeyMessage,
  SenderKeyRecord,
  type SenderKeyStore,
} from '@signalapp/libsignal-client';
import type { Bytes } from '../../core/bytes.js';
import { CIPHERTEXT, type Engine, type SenderKey } from '../engine.js';
import { addressOf, parse } from './stores.js';

/** Holds one record, and gives back what libsignal saved. */
function storeOf(key: SenderKey): SenderKeyStore & { saved(): Bytes } {
  let record = parse(SenderKeyRecord, key.record);
  return {
    getSenderKey: () => Promise.resolve(record ?? null),
    saveSenderKey: (_, __, saved) => Promise.resolve(void (record = saved)),
    saved: () => (record as SenderKeyRecord).serialize(),
  };
}

export const senderKeys = {
  isSenderKeyRecord: (record) => !!parse(SenderKeyRecord, record),

  async shareSenderKey(key) {
    const store = storeOf(key);
    const message = await SenderKeyDistributionMessage.create(addressOf(key.sender), key.distributionId, store);
    return { record: store.saved(), distribution: message.serialize() };
  },

  distributionIdOf: (kind, bytes) =>
    (kind === 'message'
      ? parse(SenderKeyMessage, bytes)
      : parse(SenderKeyDistributionMessage, bytes)
    )?.distributionId(),

  async receiveSenderKey(key, distribution) {
    const store = storeOf(key);
    const message = parse(SenderKeyDistributionMessage, distribution);
    return (
      message &&
      processSenderKeyDistributionMessage(addressOf(key.sender), message, store).then(
        () => store.saved(),
        () => undefined,
      )
    );
  },

  async groupEncrypt(key, plaintext) {
    const store = storeOf(key);
    const message = await groupEncrypt(addressOf(key.sender), key.distributionId, store, plaintext);
    return { record: store.saved(), ciphertext: { type: CIPHERTEXT.senderKey, bytes: message.serialize() } };
  },

  async groupDecrypt(key, message) {
    const store = storeOf(key);
    const plaintext = await groupDecrypt(addressOf(key.sender), store, message).catch(() => undefined);
    return plaintext && { record: store.saved(), plaintext };
  },
} satisfies Partial<Engine>;
