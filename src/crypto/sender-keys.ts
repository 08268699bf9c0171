import {
  groupDecrypt,
  groupEncrypt,
  processSenderKeyDistributionMessage,
  SenderKeyDistributionMessage,
  SenderKeyMessage,
  SenderKeyRecord,
  type SenderKeyStore,
} from '@signalapp/libsignal-client';
import type { DeviceAddress } from '../wire/mailbox.js';
import { type Bytes, fromBase64, toBase64 } from './bytes.js';
import {
  type Ciphertext,
  type Decryption,
  decryptionFailed,
  invalidEnvelope,
  type OutgoingCiphertext,
  parsed,
} from './ciphertext.js';
import { type KeyStorage, readRecord } from './key-storage.js';
import { type LocalDevice, protocolAddress } from './local-device.js';

/** One sender key, read before libsignal runs and written only by `keep`. */
interface Scratch extends SenderKeyStore {
  readonly groupId: string | undefined;
  keep(groupId: string): void;
}

/** The sender keys of groups, ours and our peers'. Each is bound to one sender and one group. */
export class SenderKeys {
  constructor(
    private readonly local: LocalDevice,
    private readonly storage: KeyStorage,
    private readonly now: number,
  ) {}

  hasOwn(distributionId: string): boolean {
    return readRecord(SenderKeyRecord, this.storage.senderKey(this.local, distributionId)?.record) !== null;
  }

  /** Our key as it stands, created if need be. It opens nothing that was encrypted earlier. */
  async share(groupId: string, distributionId: string): Promise<string> {
    const scratch = this.#scratch(this.local, distributionId);
    const message = await SenderKeyDistributionMessage.create(this.local.address, distributionId, scratch);
    scratch.keep(groupId);
    return toBase64(message.serialize());
  }

  async encrypt(groupId: string, distributionId: string, plaintext: Bytes): Promise<OutgoingCiphertext> {
    const scratch = this.#scratch(this.local, distributionId);
    const ciphertext = await groupEncrypt(this.local.address, distributionId, scratch, plaintext);
    scratch.keep(groupId);
    return ciphertext;
  }

  async receive(sender: DeviceAddress, groupId: string, shared: string): Promise<void> {
    const message = parsed(() => SenderKeyDistributionMessage.deserialize(fromBase64(shared)));
    const scratch = this.#scratch(sender, message.distributionId());
    if ((scratch.groupId ?? groupId) !== groupId) throw invalidEnvelope('its sender key belongs to another group');
    await processSenderKeyDistributionMessage(protocolAddress(sender), message, scratch).catch(() => {
      throw invalidEnvelope('its sender key is ill-formed');
    });
    scratch.keep(groupId);
  }

  async decrypt(sender: DeviceAddress, { bytes }: Ciphertext): Promise<Decryption> {
    const scratch = this.#scratch(
      sender,
      parsed(() => SenderKeyMessage.deserialize(bytes).distributionId()),
    );
    const { groupId } = scratch;
    const plaintext = await groupDecrypt(protocolAddress(sender), scratch, bytes).catch(() => undefined);
    if (!plaintext || groupId === undefined) throw decryptionFailed();
    return { plaintext, groupId, keep: () => scratch.keep(groupId) };
  }

  #scratch(sender: DeviceAddress, distributionId: string): Scratch {
    const stored = this.storage.senderKey(sender, distributionId);
    let record = readRecord(SenderKeyRecord, stored?.record);
    return {
      groupId: stored?.groupId,
      getSenderKey: () => Promise.resolve(record),
      saveSenderKey: (_, __, saved) => Promise.resolve(void (record = saved)),
      keep: (groupId) => {
        if (record)
          this.storage.saveSenderKey(sender, distributionId, { groupId, record: record.serialize() }, this.now);
      },
    };
  }
}
