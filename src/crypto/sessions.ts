import {
  CiphertextMessageType,
  PreKeySignalMessage,
  processPreKeyBundle,
  type ProtocolAddress,
  type PublicKey,
  type SessionRecord,
  type SessionStore,
  signalDecrypt,
  signalDecryptPreKey,
  signalEncrypt,
  SignalMessage,
} from '@signalapp/libsignal-client';
import { SealstreamError } from '../core/errors.js';
import type { DeviceRef } from '../wire/keys.js';
import type { DeviceAddress } from '../wire/mailbox.js';
import { type Bytes, toBase64 } from './bytes.js';
import {
  type Ciphertext,
  type Decryption,
  decryptionFailed,
  invalidEnvelope,
  isPairwiseCiphertext,
  type OutgoingCiphertext,
  parsed,
} from './ciphertext.js';
import { publicKeyOf } from './identity.js';
import type { Channel, SessionCopy, SessionStorage } from './key-storage.js';
import { LiveSession } from './live-session.js';
import { identityStore, type LocalDevice } from './local-device.js';
import { preKeyUse } from './prekey-stores.js';
import { type DeviceKeys, preKeyBundle } from './prekeys.js';

/** A session store that holds one record, and shows what libsignal saved. */
export function scratchStore(record: SessionRecord | null): SessionStore & { record: SessionRecord | null } {
  const store = {
    record,
    getSession: () => Promise.resolve(store.record),
    saveSession: (_: ProtocolAddress, saved: SessionRecord) => Promise.resolve(void (store.record = saved)),
    getExistingSessions: () => Promise.resolve([]),
  };
  return store;
}

/**
 * The pairwise sessions, for the length of one store operation: each is read once and written once, by `flush()`.
 * libsignal does no locking, so the store's one-at-a-time order is what keeps a message key from being used twice.
 */
export class Sessions {
  readonly #live = new Map<string, LiveSession>();

  constructor(
    private readonly local: LocalDevice,
    private readonly storage: SessionStorage,
    private readonly now: Date,
  ) {}

  canEncrypt(peer: DeviceAddress & DeviceRef, channel: Channel): boolean {
    const { record } = this.#load(peer, channel);
    return !!record?.hasCurrentState(this.now) && record.remoteRegistrationId() === peer.registrationId;
  }

  async start(accountId: string, identityKey: string, keys: DeviceKeys, channel: Channel): Promise<void> {
    const session = this.#load({ accountId, deviceId: keys.deviceId }, channel);
    // Nothing ever arrives on an outgoing ephemeral session, so its old states are not worth keeping.
    const scratch = scratchStore(channel === 'durable' ? session.record : null);
    try {
      const identities = identityStore(this.local, { trusts: () => true });
      await processPreKeyBundle(
        preKeyBundle(identityKey, keys),
        session.address,
        this.local.address,
        scratch,
        identities,
        this.now,
      );
    } catch {
      throw new SealstreamError(
        'INVALID_PREKEYS',
        "The Relay gave prekeys that the account's identity key did not sign",
      );
    }
    session.save(scratch.record);
  }

  async encrypt(
    peer: DeviceAddress,
    identityKey: string,
    channel: Channel,
    plaintext: Bytes,
  ): Promise<OutgoingCiphertext> {
    const session = this.#load(peer, channel);
    const scratch = scratchStore(session.record);
    const identities = identityStore(this.local, { trusts: (key) => toBase64(key.serialize()) === identityKey });
    const ciphertext = await signalEncrypt(
      plaintext,
      session.address,
      this.local.address,
      scratch,
      identities,
      this.now,
    );
    session.sent(scratch.record, ciphertext);
    return ciphertext;
  }

  /** Takes any identity: the caller compares it with the pin before it keeps the result. */
  async decrypt(peer: DeviceAddress, channel: Channel, ciphertext: Ciphertext): Promise<Decryption> {
    if (!isPairwiseCiphertext(ciphertext)) throw invalidEnvelope('its type is unknown');
    const { type, bytes, foreseen } = ciphertext;
    const session = this.#load(peer, channel);
    if (foreseen && session.isAt(foreseen.before)) return { keep: () => session.moveTo(foreseen.after), ...foreseen };

    const isFirst = type === CiphertextMessageType.PreKey;
    const message = parsed(() => (isFirst ? PreKeySignalMessage : SignalMessage).deserialize(bytes));
    const scratch = scratchStore(session.record);
    let identity: PublicKey | undefined;
    const identities = identityStore(this.local, { trusts: (key) => !!(identity = key) });
    const common = [session.address, this.local.address, scratch, identities] as const;
    const first = message instanceof PreKeySignalMessage ? { message, preKeys: preKeyUse(this.storage) } : undefined;
    const plaintext = await (
      first
        ? signalDecryptPreKey(
            first.message,
            ...common,
            first.preKeys.stores,
            first.preKeys.stores,
            first.preKeys.stores,
          )
        : signalDecrypt(message as SignalMessage, ...common)
    ).catch(() => first?.preKeys.rethrowStorageFailure());
    if (!plaintext || !identity) throw decryptionFailed();
    return {
      plaintext,
      identityKey: toBase64(identity.serialize()),
      registrationId: first?.message.registrationId(),
      spendsPreKey: first?.preKeys.usesOneTimeKey(),
      keep: () => {
        first?.preKeys.spend();
        session.save(scratch.record);
      },
    };
  }

  /** Whether we still send to `peer` under this ratchet key. */
  sendsUnder(peer: DeviceAddress, ratchetKey: string): boolean {
    return !!this.#load(peer, 'durable').record?.currentRatchetKeyMatches(publicKeyOf(ratchetKey));
  }

  turns(peer: DeviceAddress): number {
    return this.#load(peer, 'durable').turns;
  }

  /** Ends a session for sending. What is still on its way to us can be read. */
  archive(peer: DeviceAddress, channel: Channel): void {
    const session = this.#load(peer, channel);
    session.record?.archiveCurrentState();
    session.save(session.record);
  }

  forget(accountId: string): void {
    for (const [key, { peer }] of this.#live) if (peer.accountId === accountId) this.#live.delete(key);
    this.storage.deleteSessions(accountId);
  }

  record(peer: DeviceAddress): SessionRecord | null {
    return this.#load(peer, 'durable').record;
  }

  /** Of a durable session. It is the same object until the session changes. */
  copy(peer: DeviceAddress): SessionCopy | undefined {
    return this.#load(peer, 'durable').copy;
  }

  areAt(copies: readonly SessionCopy[]): boolean {
    return copies.every(({ peer, record }) => this.#load(peer, 'durable').isAt(record));
  }

  /** Takes over what was done on copies, unless a session has moved on since they were made. */
  advance(before: readonly SessionCopy[], after: readonly SessionCopy[]): boolean {
    if (!this.areAt(before)) return false;
    for (const { peer, record, turns } of after) this.#load(peer, 'durable').moveTo(record, turns);
    return true;
  }

  flush(): void {
    for (const session of this.#live.values()) {
      const copy = session.hasChanged && session.copy;
      if (copy) this.storage.saveSession(copy.peer, session.channel, copy);
    }
  }

  #load({ accountId, deviceId }: DeviceAddress, channel: Channel): LiveSession {
    const key = `${accountId}.${deviceId}.${channel}`;
    let session = this.#live.get(key);
    if (!session) {
      const peer = { accountId, deviceId };
      this.#live.set(key, (session = new LiveSession(peer, channel, this.storage.session(peer, channel))));
    }
    return session;
  }
}
