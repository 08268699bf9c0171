import { type Bytes, fromBase64, toBase64 } from '../core/bytes.js';
import type { Ciphertext, Engine, SenderKey, Undecrypted } from '../engine/engine.js';
import type { DeviceAddress } from '../wire/mailbox.js';
import { illFormedCiphertext, invalidEnvelope } from './errors.js';
import type { KeyStorage, StoredSenderKey } from './key-storage.js';
import type { Decryption } from './sessions.js';

type OpenKey = SenderKey & Partial<StoredSenderKey>;

const nameOf = ({ accountId, deviceId }: DeviceAddress, distributionId: string): string =>
  `${accountId}.${deviceId}.${distributionId}`;

/**
 * The sender keys that one operation works on, ours and our peers'. Each is bound to one sender and one group. As with
 * `Sessions`, changes stay in memory until `save()`.
 */
export class SenderKeys {
  readonly #changed = new Map<string, SenderKey & StoredSenderKey>();

  constructor(
    private readonly engine: Engine,
    private readonly self: DeviceAddress,
    private readonly storage: KeyStorage,
  ) {}

  get hasChanges(): boolean {
    return this.#changed.size > 0;
  }

  hasOwn(distributionId: string): boolean {
    const { record } = this.#load(this.self, distributionId);
    return !!record && this.engine.isSenderKeyRecord(record);
  }

  /** Our key as it stands, created if need be. It opens nothing that was encrypted earlier. */
  async share(groupId: string, distributionId: string): Promise<string> {
    const key = this.#load(this.self, distributionId);
    const { record, distribution } = await this.engine.shareSenderKey(key);
    this.#update(key, groupId, record);
    return toBase64(distribution);
  }

  async encrypt(groupId: string, distributionId: string, plaintext: Bytes): Promise<Ciphertext> {
    const key = this.#load(this.self, distributionId);
    const { record, ciphertext } = await this.engine.groupEncrypt(key, plaintext);
    this.#update(key, groupId, record);
    return ciphertext;
  }

  /**
   * A key that is handed out again replaces ours, which may be too far behind to catch up. The sender's earlier messages
   * came before it. Throws `INVALID_ENVELOPE` if the key is refused.
   */
  async receive(sender: DeviceAddress, groupId: string, shared: string): Promise<void> {
    const distribution = fromBase64(shared);
    const distributionId = this.engine.distributionIdOf('distribution', distribution);
    if (distributionId === undefined) throw illFormedCiphertext();
    const key = this.#load(sender, distributionId);
    if ((key.groupId ?? groupId) !== groupId) throw invalidEnvelope('its sender key belongs to another group');
    const record = await this.engine.receiveSenderKey({ sender, distributionId }, distribution);
    if (!record) throw invalidEnvelope('its sender key is ill-formed');
    this.#update(key, groupId, record);
  }

  async decrypt(sender: DeviceAddress, { bytes }: Ciphertext): Promise<Decryption | Undecrypted> {
    const distributionId = this.engine.distributionIdOf('message', bytes);
    if (distributionId === undefined) return 'ill-formed';
    const key = this.#load(sender, distributionId);
    const decrypted = await this.engine.groupDecrypt(key, bytes);
    if (!decrypted || key.groupId === undefined) return 'failed';
    this.#update(key, key.groupId, decrypted.record);
    return { plaintext: decrypted.plaintext, groupId: key.groupId };
  }

  /** Writes the changes, inside the caller's transaction. */
  save(now: number): void {
    for (const key of this.#changed.values()) this.storage.saveSenderKey(key.sender, key.distributionId, key, now);
    this.#changed.clear();
  }

  #update({ sender, distributionId }: OpenKey, groupId: string, record: Bytes): void {
    this.#changed.set(nameOf(sender, distributionId), { sender, distributionId, groupId, record });
  }

  #load(sender: DeviceAddress, distributionId: string): OpenKey {
    const changed = this.#changed.get(nameOf(sender, distributionId));
    return changed ?? { sender, distributionId, ...this.storage.senderKey(sender, distributionId) };
  }
}
