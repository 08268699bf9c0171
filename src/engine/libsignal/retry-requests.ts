import { DecryptionErrorMessage, PlaintextContent } from '@signalapp/libsignal-client';
import { CIPHERTEXT, type Engine } from '../engine.js';
import { unlessRefused } from './stores.js';

export const retryRequests = {
  writeRetryRequest: ({ type, bytes }, serial, deviceId) =>
    unlessRefused(() => DecryptionErrorMessage.forOriginal(bytes, type, serial, deviceId).serialize()),

  wrapRetryRequest: (request) => ({
    type: CIPHERTEXT.retryRequest,
    bytes: PlaintextContent.from(DecryptionErrorMessage.deserialize(request)).serialize(),
  }),

  readRetryRequest: (wrapped) =>
    unlessRefused(() => {
      const request = DecryptionErrorMessage.extractFromSerializedBody(PlaintextContent.deserialize(wrapped).body());
      const ratchetKey = request.ratchetKey()?.serialize();
      return { serial: request.timestamp(), deviceId: request.deviceId(), ...(ratchetKey && { ratchetKey }) };
    }),
} satisfies Partial<Engine>;
