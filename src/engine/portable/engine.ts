import { gcmsiv } from '@noble/ciphers/aes.js';
import type { Bytes } from '../../core/bytes.js';
import type { Engine } from '../engine.js';
import { readCertificate } from './certificates.js';
import { newPrivateKey, publicKeyOf, readPublicKey } from './curve.js';
import { groupToken, receiveEndorsements } from './group-tokens.js';
import { newPreKey, publicPreKey } from './prekeys.js';
import { type Randomness, systemRandomness } from './randomness.js';
import { check, unlessRefused } from './refusal.js';
import { readRetryRequest, wrapRetryRequest, writeRetryRequest } from './retry-requests.js';
import { safetyNumber } from './safety-number.js';
import { seal, sealForMany, unseal } from './sealed-sender.js';
import { readDistribution, readGroupMessage } from './sender-key-messages.js';
import { groupDecrypt, groupEncrypt, readStates, receiveSenderKey, shareSenderKey } from './sender-keys.js';
import { decrypt, preKeyIdsOf } from './session-receiving.js';
import { archiveSession, encrypt, sendsTo, sendsUnder, startSession } from './session-sending.js';
import { checkSignature, sign } from './signatures.js';

/** So that an error rejects the promise, and is not thrown. */
const promised = <T>(run: () => T): Promise<T> => new Promise((resolve) => resolve(run()));

function boxOf(key: Bytes, nonce: Bytes, associated: Bytes): ReturnType<typeof gcmsiv> {
  check(key.length === 32, 'The key of a box must have 32 bytes');
  return gcmsiv(key, nonce, associated);
}

function verify(publicKey: Bytes, message: Bytes, signature: Bytes): true {
  checkSignature(publicKey, message, signature);
  return true;
}

/** Gives the protocols their randomness, and turns their refusals into the verdicts of the port. */
export function createPortableEngine(random: Randomness): Engine {
  return {
    newPrivateKey: () => newPrivateKey(random),
    publicKeyOf,
    isPublicKey: (key) => unlessRefused(() => readPublicKey(key))?.length === key.length,
    sign: (privateKey, message) => sign(privateKey, message, random),
    verify: (...args) => unlessRefused(() => verify(...args)) ?? false,
    safetyNumber,
    newPreKey: (...args) => newPreKey(...args, random),
    publicPreKey,
    encryptBox: (key, nonce, plaintext, associated) => boxOf(key, nonce, associated).encrypt(plaintext),
    decryptBox: (key, nonce, ciphertext, associated) =>
      unlessRefused(() => boxOf(key, nonce, associated).decrypt(ciphertext)),

    startSession: (...args) => startSession(...args, random),
    sendsTo,
    sendsUnder,
    archiveSession,
    encrypt: (...args) => promised(() => encrypt(...args, random)),
    preKeyIdsOf,
    decrypt: (...args) => decrypt(...args, random),

    writeRetryRequest: (...args) => unlessRefused(() => writeRetryRequest(...args)),
    wrapRetryRequest,
    readRetryRequest: (wrapped) => unlessRefused(() => readRetryRequest(wrapped)),

    readCertificate: (...args) => unlessRefused(() => readCertificate(...args)),
    seal: (...args) => seal(...args, random),
    sealForMany: (...args) => sealForMany(...args, random),
    unseal,

    isSenderKeyRecord: (record) => !!readStates(record),
    shareSenderKey: (key) => promised(() => shareSenderKey(key, random)),
    distributionIdOf: (kind, bytes) =>
      unlessRefused(() => (kind === 'message' ? readGroupMessage : readDistribution)(bytes).distributionId),
    receiveSenderKey: (...args) => promised(() => unlessRefused(() => receiveSenderKey(...args))),
    groupEncrypt: (...args) => promised(() => groupEncrypt(...args, random)),
    groupDecrypt: (...args) => promised(() => unlessRefused(() => groupDecrypt(...args))),

    receiveEndorsements: (issued) => promised(() => unlessRefused(() => receiveEndorsements(issued))),
    groupToken: (...args) => promised(() => groupToken(...args)),
  };
}

/** The engine in TypeScript, for platforms that cannot load libsignal. Its records and messages are libsignal's. */
export const portable: Engine = createPortableEngine(systemRandomness);
