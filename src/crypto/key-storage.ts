import type { DeviceAddress } from '../wire/mailbox.js';
import type { Bytes } from './bytes.js';

/**
 * A pair of devices has three sessions. Ephemeral messages get missed and overtake backlogs, so they stay off the
 * durable ratchet. Their sessions run one way, so each message can open the session anew.
 */
export type Channel = 'durable' | 'ephemeral-out' | 'ephemeral-in';

export interface StoredSession {
  readonly record: Bytes;
  /** How many sending chains we have begun in it. */
  readonly turns: number;
}

/** The durable session with a device, as it stood. */
export interface SessionCopy extends StoredSession {
  readonly peer: DeviceAddress;
}

/** The private halves of one prekey, as libsignal records. */
export interface PrivatePreKey {
  readonly keyId: number;
  readonly signed: boolean;
  readonly ec: Bytes;
  readonly kyber: Bytes;
}

export interface SenderKey {
  /** The one group that this key may speak for. */
  readonly groupId: string;
  readonly record: Bytes;
}

/** What pairwise sessions need. */
export interface SessionStorage {
  session(peer: DeviceAddress, channel: Channel): StoredSession | undefined;
  saveSession(peer: DeviceAddress, channel: Channel, session: StoredSession): void;
  deleteSessions(accountId: string): void;
  preKey(keyId: number): PrivatePreKey | undefined;
  deletePreKey(keyId: number): void;
  /** A signed prekey serves many senders, so only this list stops a replayed first message. */
  hasBaseKey(keyId: number, baseKey: Bytes): boolean;
  addBaseKey(keyId: number, baseKey: Bytes): void;
}

/** Where key material lives. Every call runs inside the caller's transaction. */
export interface KeyStorage extends SessionStorage {
  senderKey(sender: DeviceAddress, distributionId: string): SenderKey | undefined;
  saveSenderKey(sender: DeviceAddress, distributionId: string, key: SenderKey, now: number): void;
}

/** A damaged record counts as none: a retry request, a fresh bundle or a new sender key then replaces it. */
export function readRecord<T>(type: { deserialize(bytes: Bytes): T }, bytes: Bytes | undefined): T | null {
  try {
    return bytes ? type.deserialize(bytes) : null;
  } catch {
    return null;
  }
}
