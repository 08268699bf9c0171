import { fromBase64 } from '../../src/core/bytes.js';
import { libsignal } from '../../src/engine/libsignal/libsignal.js';
import { identityStore } from '../../src/engine/libsignal/stores.js';
import { newAccountSecrets, publicKeyOf } from '../../src/protocol/keys.js';

/** A device as the engine takes it, from its enrolment and its address. */
export const localOf = ({ accountId, deviceId, registrationId, identityPrivateKey }: any) => ({
  ...{ accountId, deviceId, registrationId },
  identityPrivateKey: fromBase64(identityPrivateKey),
});

/** For calling libsignal directly. */
export const identityStoreOf = (self) => identityStore(localOf(self));

export const newIdentityKey = () => publicKeyOf(libsignal, newAccountSecrets(libsignal).identityPrivateKey);
