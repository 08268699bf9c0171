import type { Bytes } from '../../core/bytes.js';
import type { Decrypted, PreKeyBundle, PrivatePreKey, Session } from '../engine.js';
import { checkedDeviceId } from './addresses.js';
import { agreeWith, isCanonical, keyPairOf, newPrivateKey, readPublicKey } from './curve.js';
import { isWithSelf, newChain, replaceSendingChain } from './double-ratchet.js';
import { decapsulate, encapsulate } from './kyber.js';
import { PreKeyRecord } from './prekeys.js';
import { concat, copy, derive, zeros } from './primitives.js';
import { embed } from './protobuf.js';
import type { Randomness } from './randomness.js';
import { check, present } from './refusal.js';
import type { PreKeyMessage } from './session-messages.js';
import { SESSION_VERSION, type State } from './session-record.js';
import { checkSignature } from './signatures.js';
import { Spqr } from './spqr/record.js';
import { type Role, startSpqr } from './spqr/spqr.js';

// PQXDH, the key agreement from which both sides make the first state of a session.

const LABEL = 'WhisperText_X25519_SHA-256_CRYSTALS-KYBER-1024';

const isUint32 = (id: number): boolean => id >>> 0 === id;

type Identities = Pick<State, 'ourIdentity' | 'theirIdentity' | 'theirRegistrationId' | 'baseKey'>;

/** A state that has no chains yet, and the key of the responder's first chain. */
function firstState(
  session: Session,
  role: Role,
  identities: Identities,
  secrets: readonly Bytes[],
): { state: State; chainKey: Bytes } {
  const secret = concat(zeros(32).fill(0xff), ...secrets);
  const [rootKey, chainKey, spqrKey] = derive({ secret, info: LABEL }, 32, 32, 32);
  const state = {
    ...identities,
    version: SESSION_VERSION,
    ourRegistrationId: session.local.registrationId,
    rootKey,
    previousCounter: 0,
    receiving: [],
    spqr: embed(Spqr, startSpqr(spqrKey, role, isWithSelf(identities, session))),
  };
  return { state, chainKey };
}

export async function initiate(
  session: Session,
  bundle: PreKeyBundle,
  now: number,
  random: Randomness,
): Promise<State> {
  const { signedKey, oneTimeKey } = bundle;
  const { keyId: kyberKeyId, kyberKey, kyberSignature } = oneTimeKey ?? signedKey;
  const ids = [bundle.registrationId, signedKey.keyId, kyberKeyId];
  check(ids.every(isUint32), 'An id of a bundle is out of range');
  checkedDeviceId(session.peer.deviceId);
  const theirIdentity = readPublicKey(bundle.identityKey);
  const theirSignedKey = readPublicKey(signedKey.publicKey);
  checkSignature(theirIdentity, theirSignedKey, present(signedKey.signature, 'A signature'));
  checkSignature(theirIdentity, kyberKey, kyberSignature);

  const identity = await keyPairOf(session.local.identityPrivateKey);
  const base = await keyPairOf(newPrivateKey(random));
  const kyber = encapsulate(kyberKey, random);
  const secrets = [
    await identity.agree(theirSignedKey),
    await base.agree(theirIdentity),
    await base.agree(theirSignedKey),
    ...(oneTimeKey ? [await base.agree(readPublicKey(oneTimeKey.publicKey))] : []),
    kyber.secret,
  ];
  const baseKey = base.publicKey;
  const theirRegistrationId = bundle.registrationId;
  const identities = { ourIdentity: identity.publicKey, theirIdentity, theirRegistrationId, baseKey };
  const { state, chainKey } = firstState(session, 'initiator', identities, secrets);
  const sinceSeconds = Math.floor(now / 1000);
  return {
    ...(await replaceSendingChain(state, theirSignedKey, random)),
    receiving: [newChain(theirSignedKey, chainKey)],
    pending: { oneTimeKeyId: oneTimeKey?.keyId, baseKey, signedKeyId: signedKey.keyId, sinceSeconds },
    pendingKyber: { keyId: kyberKeyId, ciphertext: kyber.ciphertext },
  };
}

/** Nothing is authenticated until the state has decrypted the message inside. */
export async function respond(
  session: Session,
  message: PreKeyMessage,
  preKeys: readonly PrivatePreKey[],
): Promise<{ state: State; started: NonNullable<Decrypted['started']> }> {
  const { baseKey, identityKey: theirIdentity, oneTimeKeyId } = message;
  check(message.version === SESSION_VERSION, 'A session cannot start without Kyber');
  check(isCanonical(baseKey), 'A base key is not canonical');
  const find = (matches: (key: PrivatePreKey) => boolean): PrivatePreKey => present(preKeys.find(matches), 'A prekey');
  const signedKey = PreKeyRecord.decode(find((key) => key.signed && key.keyId === message.signedKeyId).ec);
  const kyberKey = find((key) => key.keyId === message.kyberKeyId);
  const oneTimeKey = oneTimeKeyId === undefined ? undefined : find((key) => !key.signed && key.keyId === oneTimeKeyId);

  const identity = await keyPairOf(session.local.identityPrivateKey);
  const agreeSigned = await agreeWith(signedKey.privateKey);
  const agreeOneTime = oneTimeKey && (await agreeWith(PreKeyRecord.decode(oneTimeKey.ec).privateKey));
  const secrets = [
    await agreeSigned(theirIdentity),
    await identity.agree(baseKey),
    await agreeSigned(baseKey),
    ...(agreeOneTime ? [await agreeOneTime(baseKey)] : []),
    decapsulate(PreKeyRecord.decode(kyberKey.kyber).privateKey, present(message.kyberCiphertext)),
  ];
  const theirRegistrationId = message.registrationId ?? 0;
  const identities = { ourIdentity: identity.publicKey, theirIdentity, theirRegistrationId, baseKey };
  const { state, chainKey } = firstState(session, 'responder', identities, secrets);
  return {
    state: { ...state, sending: newChain(signedKey.publicKey, chainKey, signedKey.privateKey) },
    started: { baseKey: copy(baseKey), kyberKeyId: kyberKey.keyId, ...(oneTimeKey && { oneTimeKeyId }) },
  };
}
