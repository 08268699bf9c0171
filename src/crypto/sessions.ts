import {
  CiphertextMessageType,
  PreKeySignalMessage,
  processPreKeyBundle,
  type ProtocolAddress,
  type PublicKey,
  SessionRecord,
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
  type OutgoingCiphertext,
  parsed,
} from './ciphertext.js';
import { publicKeyOf } from './identity.js';
import { type Channel, type KeyStorage, readRecord } from './key-storage.js';
import { identityStore, type LocalDevice, protocolAddress } from './local-device.js';
import { preKeyUse } from './prekey-stores.js';
import { type DeviceKeys, preKeyBundle } from './prekeys.js';

interface LiveSession {
  readonly peer: DeviceAddress;
  readonly channel: Channel;
  readonly address: ProtocolAddress;
  record: SessionRecord | null;
  turns: number;
  /** False while our sending chain is known to be in use. */
  mayTurn: boolean;
  changed: boolean;
}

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

function beginsChain(ciphertext: OutgoingCiphertext): boolean {
  const isInSession = (ciphertext.type() as CiphertextMessageType) === CiphertextMessageType.Whisper;
  return isInSession && SignalMessage.deserialize(ciphertext.serialize()).counter() === 0;
}

/**
 * The pairwise sessions, for the length of one store operation: each is read once and written once, by `flush()`.
 * libsignal does no locking, so the store's one-at-a-time order is what keeps a message key from being used twice.
 */
export class Sessions {
  readonly #live = new Map<string, LiveSession>();

  constructor(
    private readonly local: LocalDevice,
    private readonly storage: KeyStorage,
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
    this.#save(session, scratch.record);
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
    if (session.mayTurn && beginsChain(ciphertext)) session.turns++;
    this.#save(session, scratch.record);
    session.mayTurn = false;
    return ciphertext;
  }

  /** Takes any identity: the caller compares it with the pin before it keeps the result. */
  async decrypt(peer: DeviceAddress, channel: Channel, { type, bytes }: Ciphertext): Promise<Decryption> {
    const isFirst = type === CiphertextMessageType.PreKey;
    if (!isFirst && type !== CiphertextMessageType.Whisper) throw invalidEnvelope('its type is unknown');
    const message = parsed(() => (isFirst ? PreKeySignalMessage : SignalMessage).deserialize(bytes));
    const session = this.#load(peer, channel);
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
        this.#save(session, scratch.record);
      },
    };
  }

  /** Whether we still send to `peer` under this ratchet key. */
  sendsUnder(peer: DeviceAddress, ratchetKey: string): boolean {
    return !!this.#load(peer, 'durable').record?.currentRatchetKeyMatches(publicKeyOf(ratchetKey));
  }

  turns(peer: DeviceAddress, channel: Channel): number {
    return this.#load(peer, channel).turns;
  }

  /** Ends a session for sending. What is still on its way to us can be read. */
  archive(peer: DeviceAddress, channel: Channel): void {
    const session = this.#load(peer, channel);
    session.record?.archiveCurrentState();
    this.#save(session, session.record);
  }

  forget(accountId: string): void {
    for (const [key, { peer }] of this.#live) if (peer.accountId === accountId) this.#live.delete(key);
    this.storage.deleteSessions(accountId);
  }

  record(peer: DeviceAddress): SessionRecord | null {
    return this.#load(peer, 'durable').record;
  }

  flush(): void {
    for (const { peer, channel, record, turns, changed } of this.#live.values()) {
      if (changed && record) this.storage.saveSession(peer, channel, { record: record.serialize(), turns });
    }
  }

  #load(peer: DeviceAddress, channel: Channel): LiveSession {
    const key = `${peer.accountId}.${peer.deviceId}.${channel}`;
    let session = this.#live.get(key);
    if (!session) {
      const stored = this.storage.session(peer, channel);
      const [record, turns] = [readRecord(SessionRecord, stored?.record), stored?.turns ?? 0];
      session = { peer, channel, address: protocolAddress(peer), record, turns, mayTurn: true, changed: false };
      this.#live.set(key, session);
    }
    return session;
  }

  #save(session: LiveSession, record: SessionRecord | null): void {
    session.record = record;
    session.changed = session.mayTurn = true;
  }
}
