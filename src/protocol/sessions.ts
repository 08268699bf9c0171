import { type Bytes, fromBase64, toBase64 } from '../core/bytes.js';
import { SealstreamError } from '../core/errors.js';
import type { Ciphertext, Decrypted, Engine, LocalDevice, Session, Undecrypted } from '../engine/engine.js';
import type { DeviceRef, PreKey, SignedPreKey } from '../wire/keys.js';
import type { DeviceAddress } from '../wire/mailbox.js';
import { decryptionFailed } from './errors.js';
import type { Channel, KeyStorage, StoredSession } from './key-storage.js';
import { decodePreKey } from './keys.js';

/** What it takes to start a session with a device. */
export interface DeviceKeys extends DeviceRef {
  readonly signedKey: SignedPreKey;
  readonly oneTimeKey?: PreKey;
}

/** A ciphertext, decrypted. Nothing is known yet of whether its sender is trusted. */
export interface Decryption {
  readonly plaintext: Bytes;
  /** Of a pairwise message: the identity behind the session. */
  readonly identityKey?: string;
  /** Of a message that can start a session: the sender's registration. */
  readonly registrationId?: number;
  /** Of a group message: the group that its sender key is bound to. */
  readonly groupId?: string;
}

interface OpenSession {
  readonly peer: DeviceAddress;
  readonly channel: Channel;
  record?: Bytes;
  turns: number;
}

/**
 * The pairwise sessions that one operation works on. Each is read once, and changes stay in memory until `save()`, so
 * dropping this object undoes them. The caller must keep other operations away from the same sessions meanwhile.
 */
export class Sessions {
  readonly #open = new Map<string, OpenSession>();
  readonly #changed = new Set<OpenSession>();
  readonly #started: NonNullable<Decrypted['started']>[] = [];

  constructor(
    private readonly engine: Engine,
    private readonly local: LocalDevice,
    private readonly storage: KeyStorage,
    private readonly now: number,
    /** The changes of earlier operations that are on their way to the disk. */
    private readonly uncommitted?: ReadonlyMap<string, StoredSession>,
  ) {}

  get hasChanges(): boolean {
    return this.#changed.size > 0;
  }

  /** The sessions that were read, as they are now, by a name that stands for the peer and the channel. */
  get records(): [string, StoredSession][] {
    return [...this.#open].flatMap(([name, { record, turns }]) => (record ? [[name, { record, turns }]] : []));
  }

  canEncrypt(peer: DeviceAddress & DeviceRef, channel: Channel): boolean {
    const { record } = this.#load(peer, channel);
    return !!record && this.engine.sendsTo(record, this.now) === peer.registrationId;
  }

  /** Whether we still send to `peer` under this ratchet key. */
  sendsUnder(peer: DeviceAddress, ratchetKey: string): boolean {
    const { record } = this.#load(peer, 'durable');
    return !!record && this.engine.sendsUnder(record, fromBase64(ratchetKey));
  }

  turns(peer: DeviceAddress): number {
    return this.#load(peer, 'durable').turns;
  }

  async start(accountId: string, identityKey: string, keys: DeviceKeys, channel: Channel): Promise<void> {
    const { deviceId, registrationId, signedKey, oneTimeKey } = keys;
    const session = this.#load({ accountId, deviceId }, channel);
    const bundle = {
      identityKey: fromBase64(identityKey),
      registrationId,
      signedKey: decodePreKey(signedKey, signedKey.signature),
      oneTimeKey: oneTimeKey && decodePreKey(oneTimeKey),
    };
    // Nothing ever arrives on an outgoing ephemeral session, so its old states are not worth keeping.
    const from = this.#forEngine(channel === 'durable' ? session : { peer: session.peer });
    const record = await this.engine.startSession(from, bundle, this.now);
    if (record) return this.#update(session, record);
    throw new SealstreamError('INVALID_PREKEYS', "The Relay gave prekeys that the account's identity key did not sign");
  }

  /** Ends a session for sending. What is still on its way to us can be read. */
  archive(peer: DeviceAddress, channel: Channel): void {
    const session = this.#load(peer, channel);
    this.#update(session, session.record && this.engine.archiveSession(session.record));
  }

  async encrypt(
    peer: DeviceAddress & { readonly identityKey: string },
    channel: Channel,
    plaintexts: readonly Bytes[],
  ): Promise<readonly Ciphertext[]> {
    const session = this.#load(peer, channel);
    const identityKey = fromBase64(peer.identityKey);
    const encrypted = await this.engine.encrypt(this.#forEngine(session), identityKey, plaintexts, this.now);
    if (encrypted.beginsChain) session.turns++;
    this.#update(session, encrypted.record);
    return encrypted.ciphertexts;
  }

  /** Takes any identity: the caller compares it with the pinned one before it saves. */
  async decrypt(
    peer: DeviceAddress,
    channel: Channel,
    ciphertexts: readonly Ciphertext[],
  ): Promise<(Decryption | Undecrypted)[]> {
    const session = this.#load(peer, channel);
    const keyIds = new Set(ciphertexts.flatMap((ciphertext) => this.engine.preKeyIdsOf(ciphertext)));
    const preKeys = [...keyIds].flatMap((keyId) => this.storage.preKey(keyId) ?? []);
    const { record, results } = await this.engine.decrypt(this.#forEngine(session), ciphertexts, preKeys);
    this.#update(session, record);
    const encodedKeys = new Map<Bytes, string>();
    return results.map((result) => {
      if (typeof result === 'string') return result;
      const { plaintext, identityKey, registrationId, started } = result;
      if (started) this.#started.push(started);
      if (!encodedKeys.has(identityKey)) encodedKeys.set(identityKey, toBase64(identityKey));
      return { plaintext, identityKey: encodedKeys.get(identityKey), registrationId };
    });
  }

  /**
   * Writes the changes, inside the caller's transaction, and gives whether they spent a one-time prekey. It throws
   * `DECRYPTION_FAILED` if a decrypted message was the replay of a first one.
   */
  save(): boolean {
    for (const { peer, channel, record, turns } of this.#changed)
      if (record) this.storage.saveSession(peer, channel, { record, turns });
    this.#changed.clear();
    return this.#started.splice(0).filter((started) => this.#spend(started)).length > 0;
  }

  #spend({ baseKey, kyberKeyId, oneTimeKeyId }: NonNullable<Decrypted['started']>): boolean {
    const { storage } = this;
    const kyberKey = storage.preKey(kyberKeyId);
    if (!kyberKey || storage.hasBaseKey(kyberKeyId, baseKey)) throw decryptionFailed();
    if (kyberKey.signed) storage.addBaseKey(kyberKeyId, baseKey);
    else storage.deletePreKey(kyberKeyId);
    if (oneTimeKeyId !== undefined) storage.deletePreKey(oneTimeKeyId);
    return !kyberKey.signed || oneTimeKeyId !== undefined;
  }

  #forEngine({ peer, record }: Pick<OpenSession, 'peer' | 'record'>): Session {
    return { local: this.local, peer, record };
  }

  #update(session: OpenSession, record: Bytes | undefined): void {
    if (record) this.#changed.add(Object.assign(session, { record }));
  }

  #load({ accountId, deviceId }: DeviceAddress, channel: Channel): OpenSession {
    const key = `${accountId}.${deviceId}.${channel}`;
    let session = this.#open.get(key);
    if (!session) {
      const peer = { accountId, deviceId };
      const stored = this.uncommitted?.get(key) ?? this.storage.session(peer, channel);
      this.#open.set(key, (session = { peer, channel, turns: 0, ...stored }));
    }
    return session;
  }
}
