import {
  KEMPublicKey,
  KyberPreKeyRecord,
  type KyberPreKeyStore,
  PreKeyBundle as NativeBundle,
  PreKeyRecord,
  PreKeySignalMessage,
  type PreKeyStore,
  processPreKeyBundle,
  PublicKey,
  SessionRecord,
  signalDecrypt,
  signalDecryptPreKey,
  signalEncrypt,
  SignalMessage,
  SignedPreKeyRecord,
  type SignedPreKeyStore,
} from '@signalapp/libsignal-client';
import type { Bytes } from '../../core/bytes.js';
import {
  type Ciphertext,
  CIPHERTEXT,
  type Decrypted,
  type Engine,
  type PreKeyBundle,
  type PrivatePreKey,
  type Undecrypted,
} from '../engine.js';
import { ownJumpCheck } from './own-jump.js';
import { addressOf, identityStore, parse, sessionStore, unlessRefused, yieldNowAndThen } from './stores.js';

function nativeBundle(deviceId: number, bundle: PreKeyBundle): NativeBundle {
  const { identityKey, registrationId, signedKey, oneTimeKey } = bundle;
  const kyber = oneTimeKey ?? signedKey;
  return NativeBundle.new(
    registrationId,
    deviceId,
    oneTimeKey?.keyId ?? null,
    oneTimeKey ? PublicKey.deserialize(oneTimeKey.publicKey) : null,
    signedKey.keyId,
    PublicKey.deserialize(signedKey.publicKey),
    signedKey.signature ?? new Uint8Array(),
    PublicKey.deserialize(identityKey),
    kyber.keyId,
    KEMPublicKey.deserialize(kyber.kyberKey),
    kyber.kyberSignature,
  );
}

type PreKeyStores = PreKeyStore & SignedPreKeyStore & KyberPreKeyStore & Pick<Decrypted, 'started'>;

/** The prekey stores of one decryption. They write nothing, and note in `started` what libsignal would have spent. */
function preKeyStores(preKeys: readonly PrivatePreKey[]): PreKeyStores {
  const load = <T>(keyId: number, signed: boolean | undefined, read: (key: PrivatePreKey) => T): Promise<T> => {
    const key = preKeys.find(
      (candidate) => candidate.keyId === keyId && (signed ?? candidate.signed) === candidate.signed,
    );
    return key ? Promise.resolve(key).then(read) : Promise.reject(new Error('No such prekey'));
  };
  const readOnly = (): Promise<never> => Promise.reject(new Error('Decryption saves no prekey'));
  let started: Decrypted['started'];
  let oneTimeKeyId: number | undefined;
  return {
    get started() {
      return started && (oneTimeKeyId === undefined ? started : { ...started, oneTimeKeyId });
    },
    getPreKey: (keyId) => load(keyId, false, ({ ec }) => PreKeyRecord.deserialize(ec)),
    getSignedPreKey: (keyId) => load(keyId, true, ({ ec }) => SignedPreKeyRecord.deserialize(ec)),
    getKyberPreKey: (keyId) => load(keyId, undefined, ({ kyber }) => KyberPreKeyRecord.deserialize(kyber)),
    removePreKey: (keyId) => Promise.resolve(void (oneTimeKeyId = keyId)),
    markKyberPreKeyUsed: (kyberKeyId, _, baseKey) =>
      Promise.resolve(void (started = { kyberKeyId, baseKey: baseKey.serialize() })),
    savePreKey: readOnly,
    saveSignedPreKey: readOnly,
    saveKyberPreKey: readOnly,
  };
}

export const sessions = {
  async startSession({ local, peer, record }, bundle, now) {
    const store = sessionStore(parse(SessionRecord, record));
    const native = unlessRefused(() => nativeBundle(peer.deviceId, bundle));
    const identities = identityStore(local, { trusts: () => true });
    return (
      native &&
      processPreKeyBundle(native, addressOf(peer), addressOf(local), store, identities, new Date(now)).then(
        () => store.record?.serialize(),
        () => undefined,
      )
    );
  },

  sendsTo(record, now) {
    const session = parse(SessionRecord, record);
    return unlessRefused(() => (session?.hasCurrentState(new Date(now)) ? session.remoteRegistrationId() : undefined));
  },

  sendsUnder: (record, ratchetKey) =>
    !!unlessRefused(() =>
      SessionRecord.deserialize(record).currentRatchetKeyMatches(PublicKey.deserialize(ratchetKey)),
    ),

  archiveSession(record) {
    const session = parse(SessionRecord, record);
    session?.archiveCurrentState();
    return session?.serialize();
  },

  async encrypt({ local, peer, record }, identityKey, plaintexts, now) {
    const store = sessionStore(parse(SessionRecord, record));
    const expected = PublicKey.deserialize(identityKey);
    const identities = identityStore(local, { trusts: (key) => key.equals(expected) });
    const [to, from, date] = [addressOf(peer), addressOf(local), new Date(now)];
    const ciphertexts: Ciphertext[] = [];
    for (const plaintext of plaintexts) {
      await yieldNowAndThen(ciphertexts.length);
      const message = await signalEncrypt(plaintext, to, from, store, identities, date);
      ciphertexts.push({ type: message.type(), bytes: message.serialize() });
    }
    const [first] = ciphertexts;
    if (!store.record) throw new Error('There is no session');
    const beginsChain = first?.type === CIPHERTEXT.inSession && SignalMessage.deserialize(first.bytes).counter() === 0;
    return { record: store.record.serialize(), ciphertexts, beginsChain };
  },

  preKeyIdsOf({ type, bytes }) {
    const message = type === CIPHERTEXT.preKey ? parse(PreKeySignalMessage, bytes) : undefined;
    if (!message) return [];
    return [message.signedPreKeyId(), message.preKeyId()].filter((keyId) => keyId !== null);
  },

  async decrypt({ local, peer, record }, ciphertexts, preKeys) {
    const store = sessionStore(parse(SessionRecord, record));
    let identityKey!: Bytes;
    let lastKey: PublicKey | undefined;
    // The results of a batch share one array, which then crosses between threads once.
    function noteKey(key: PublicKey): boolean {
      if (!lastKey?.equals(key)) [lastKey, identityKey] = [key, key.serialize()];
      return true;
    }
    const identities = identityStore(local, { trusts: noteKey });
    const parties = [addressOf(peer), addressOf(local), store, identities] as const;
    const check = await ownJumpCheck({ local, peer });
    const checkJump = (type: number, bytes: Bytes): void => check?.({ type, bytes }, () => store.record?.serialize());

    async function decryptFirst(bytes: Bytes): Promise<Decrypted | Undecrypted> {
      const message = parse(PreKeySignalMessage, bytes);
      if (!message) return 'ill-formed';
      checkJump(CIPHERTEXT.preKey, bytes);
      const stores = preKeyStores(preKeys);
      const plaintext = await signalDecryptPreKey(message, ...parties, stores, stores, stores);
      const { started } = stores;
      return { plaintext, identityKey, registrationId: message.registrationId(), ...(started && { started }) };
    }

    async function decryptLater(bytes: Bytes): Promise<Decrypted | Undecrypted> {
      const message = parse(SignalMessage, bytes);
      if (!message) return 'ill-formed';
      checkJump(CIPHERTEXT.inSession, bytes);
      return { plaintext: await signalDecrypt(message, ...parties), identityKey };
    }

    const results: (Decrypted | Undecrypted)[] = [];
    for (const { type, bytes } of ciphertexts) {
      await yieldNowAndThen(results.length);
      const open = type === CIPHERTEXT.preKey ? decryptFirst : type === CIPHERTEXT.inSession && decryptLater;
      results.push(open ? await open(bytes).catch(() => 'failed' as const) : 'ill-formed');
    }
    const hasMoved = results.some((result) => typeof result === 'object');
    return hasMoved ? { record: store.record?.serialize(), results } : { results };
  },
} satisfies Partial<Engine>;
