import { CiphertextMessageType, type ProtocolAddress, SessionRecord, SignalMessage } from '@signalapp/libsignal-client';
import type { DeviceAddress } from '../wire/mailbox.js';
import type { Bytes } from './bytes.js';
import type { OutgoingCiphertext } from './ciphertext.js';
import { type Channel, readRecord, type SessionCopy, type StoredSession } from './key-storage.js';
import { protocolAddress } from './local-device.js';

function beginsChain(ciphertext: OutgoingCiphertext): boolean {
  const isInSession = (ciphertext.type() as CiphertextMessageType) === CiphertextMessageType.Whisper;
  return isInSession && SignalMessage.deserialize(ciphertext.serialize()).counter() === 0;
}

/** One session while an operation uses it. It is held as libsignal's object or as bytes, and converted on demand. */
export class LiveSession {
  hasChanged = false;
  turns: number;
  #record: SessionRecord | null | undefined;
  #copy: SessionCopy | undefined;
  #address: ProtocolAddress | undefined;
  #isChainInUse = false;

  constructor(
    readonly peer: DeviceAddress,
    readonly channel: Channel,
    stored: StoredSession | undefined,
  ) {
    this.turns = stored?.turns ?? 0;
    this.#copy = stored && { peer, record: stored.record, turns: stored.turns };
  }

  get address(): ProtocolAddress {
    return (this.#address ??= protocolAddress(this.peer));
  }

  get record(): SessionRecord | null {
    return (this.#record ??= readRecord(SessionRecord, this.#copy?.record));
  }

  get copy(): SessionCopy | undefined {
    if (this.#record) this.#copy ??= { peer: this.peer, record: this.#record.serialize(), turns: this.turns };
    return this.#copy;
  }

  isAt(record: Bytes): boolean {
    const own = this.copy?.record;
    return !!own && Buffer.compare(own, record) === 0;
  }

  save(record: SessionRecord | null): void {
    this.#become(record, undefined);
  }

  /** Saves the step of an encryption. */
  sent(record: SessionRecord | null, ciphertext: OutgoingCiphertext): void {
    if (!this.#isChainInUse && beginsChain(ciphertext)) this.turns++;
    this.save(record);
    this.#isChainInUse = true;
  }

  moveTo(record: Bytes, turns = this.turns): void {
    this.turns = turns;
    this.#become(undefined, { peer: this.peer, record, turns });
  }

  #become(record: SessionRecord | null | undefined, copy: SessionCopy | undefined): void {
    this.#record = record;
    this.#copy = copy;
    this.#isChainInUse = false;
    this.hasChanged = true;
  }
}
