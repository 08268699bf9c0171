import type { Bytes } from '../core/bytes.js';
import type { PrivatePreKey } from '../engine/engine.js';
import type { DeviceAddress } from '../wire/mailbox.js';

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

export interface StoredSenderKey {
  /** The one group that this key may speak for. */
  readonly groupId: string;
  readonly record: Bytes;
}

/** Where sessions, prekeys and sender keys live. */
export interface KeyStorage {
  session(peer: DeviceAddress, channel: Channel): StoredSession | undefined;
  saveSession(peer: DeviceAddress, channel: Channel, session: StoredSession): void;
  preKey(keyId: number): PrivatePreKey | undefined;
  deletePreKey(keyId: number): void;
  /** A signed prekey serves many senders, so only this list stops a replayed first message. */
  hasBaseKey(keyId: number, baseKey: Bytes): boolean;
  addBaseKey(keyId: number, baseKey: Bytes): void;
  senderKey(sender: DeviceAddress, distributionId: string): StoredSenderKey | undefined;
  saveSenderKey(sender: DeviceAddress, distributionId: string, key: StoredSenderKey, now: number): void;
}
