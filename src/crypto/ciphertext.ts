import {
  type CiphertextMessage,
  CiphertextMessageType,
  DecryptionErrorMessage,
  PlaintextContent,
} from '@signalapp/libsignal-client';
import { SealstreamError } from '../core/errors.js';
import { type Bytes, toBase64 } from './bytes.js';

/** A libsignal message on its way out. */
export type OutgoingCiphertext = CiphertextMessage;

/** A libsignal message as it arrived. */
export interface Ciphertext {
  readonly type: CiphertextMessageType;
  readonly bytes: Bytes;
  foreseen?: Foreseen;
}

/** A decryption that was worked out on a copy of its session. It holds only while the record is still `before`. */
export interface Foreseen extends Pick<Decryption, 'plaintext' | 'identityKey' | 'registrationId'> {
  readonly before: Bytes;
  readonly after: Bytes;
}

/** A decryption that has changed nothing yet. Unless it is kept, it was a trial. */
export interface Decryption {
  readonly plaintext: Bytes;
  /** Of a pairwise message: the identity behind the session. */
  readonly identityKey?: string;
  /** Of a message that can start a session: the sender's registration. */
  readonly registrationId?: number;
  /** Whether keeping it spends one of our one-time prekeys. */
  readonly spendsPreKey?: boolean;
  /** Of a group message: the group that its sender key is bound to. */
  readonly groupId?: string;
  keep(): void;
}

export interface RetryRequest {
  /** Names the envelope that could not be decrypted, and the device that sent it. */
  readonly serial: number;
  readonly deviceId: number;
  /** The sender's ratchet key in that envelope. A group message has none. */
  readonly ratchetKey?: string;
}

export const isPairwiseCiphertext = ({ type }: Ciphertext): boolean =>
  type === CiphertextMessageType.Whisper || type === CiphertextMessageType.PreKey;
export const isGroupCiphertext = ({ type }: Ciphertext): boolean => type === CiphertextMessageType.SenderKey;
export const isRetryRequest = ({ type }: Ciphertext): boolean => type === CiphertextMessageType.Plaintext;

export function invalidEnvelope(reason: string): SealstreamError {
  return new SealstreamError('INVALID_ENVELOPE', `An envelope was refused: ${reason}`);
}

export function decryptionFailed(): SealstreamError {
  return new SealstreamError('DECRYPTION_FAILED', 'A message could not be decrypted');
}

/** Runs a libsignal parser, whose failure means that the envelope is garbage. */
export function parsed<T>(parse: () => T): T {
  try {
    return parse();
  } catch {
    throw invalidEnvelope('it holds no well-formed Signal Protocol message');
  }
}

export function writeRetryRequest({ type, bytes }: Ciphertext, serial: number, senderDeviceId: number): Bytes {
  return parsed(() => DecryptionErrorMessage.forOriginal(bytes, type, serial, senderDeviceId)).serialize();
}

export function retryRequestCiphertext(request: Bytes): OutgoingCiphertext {
  return PlaintextContent.from(DecryptionErrorMessage.deserialize(request)).asCiphertextMessage();
}

export function readRetryRequest({ bytes }: Ciphertext): RetryRequest {
  return parsed(() => {
    const request = DecryptionErrorMessage.extractFromSerializedBody(PlaintextContent.deserialize(bytes).body());
    const ratchetKey = request.ratchetKey()?.serialize();
    return {
      serial: request.timestamp(),
      deviceId: request.deviceId(),
      ratchetKey: ratchetKey && toBase64(ratchetKey),
    };
  });
}
