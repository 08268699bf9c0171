import { SealstreamError } from '../core/errors.js';

export function invalidEnvelope(reason: string): SealstreamError {
  return new SealstreamError('INVALID_ENVELOPE', `An envelope was refused: ${reason}`);
}

export function illFormedCiphertext(): SealstreamError {
  return invalidEnvelope('it holds no well-formed Signal Protocol message');
}

export function decryptionFailed(): SealstreamError {
  return new SealstreamError('DECRYPTION_FAILED', 'A message could not be decrypted');
}
