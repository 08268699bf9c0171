import type { Bytes } from '../core/bytes.js';

/** libsignal's numbers for the types of ciphertext. */
export const CIPHERTEXT = { inSession: 2, preKey: 3, senderKey: 7, retryRequest: 8 } as const;

export interface Ciphertext {
  /** One of {@link CIPHERTEXT}, unless it came from a peer. */
  readonly type: number;
  readonly bytes: Bytes;
}

/** A device. `accountId` is a UUID. */
export interface Address {
  readonly accountId: string;
  readonly deviceId: number;
}

/** The device on whose behalf the engine works. */
export interface LocalDevice extends Address {
  readonly identityPrivateKey: Bytes;
  readonly registrationId: number;
}

/** An elliptic-curve prekey and a Kyber prekey under one id, as stored records. A one-time prekey is not `signed`. */
export interface PrivatePreKey {
  readonly keyId: number;
  readonly signed: boolean;
  readonly ec: Bytes;
  readonly kyber: Bytes;
}

export interface PublicPreKey {
  readonly keyId: number;
  readonly publicKey: Bytes;
  /** Of a signed prekey only. */
  readonly signature?: Bytes;
  readonly kyberKey: Bytes;
  readonly kyberSignature: Bytes;
}

/** What it takes to start a session with a device. The Kyber key is the one-time prekey's, if there is one. */
export interface PreKeyBundle {
  readonly identityKey: Bytes;
  readonly registrationId: number;
  readonly signedKey: PublicPreKey;
  readonly oneTimeKey?: PublicPreKey;
}

/** A pairwise session. A `record` that does not parse counts as none. */
export interface Session {
  readonly local: LocalDevice;
  readonly peer: Address;
  readonly record?: Bytes;
}

export const isWithOwnAccount = ({ local, peer }: Session): boolean =>
  local.accountId.toLowerCase() === peer.accountId.toLowerCase();

export interface Encrypted {
  readonly record: Bytes;
  readonly ciphertexts: readonly Ciphertext[];
  /** Whether the first ciphertext is an in-session message with counter 0, and so begins a sending chain. */
  readonly beginsChain: boolean;
}

/** Why a ciphertext gave no plaintext: it does not parse, or it parses and does not decrypt. */
export type Undecrypted = 'ill-formed' | 'failed';

export interface Decrypted {
  readonly plaintext: Bytes;
  /** The peer's, in the session state that decrypted the message. */
  readonly identityKey: Bytes;
  /** Of a prekey message: the sender's. */
  readonly registrationId?: number;
  /** Of a prekey message that made a new session state: what it used. */
  readonly started?: { readonly baseKey: Bytes; readonly kyberKeyId: number; readonly oneTimeKeyId?: number };
}

/** A ciphertext with the bytes that sealed sender carries beside it, in its field for a group id. */
export interface SealedContent {
  readonly ciphertext: Ciphertext;
  readonly header: Bytes;
}

export interface Unsealed extends SealedContent {
  /** Well-formed, and for the key that sealed the content, but not validated. */
  readonly certificate: Bytes;
}

/** What a sender certificate says. */
export interface Certificate extends Address {
  readonly identityKey: Bytes;
  readonly expiresAt: number;
}

export interface SealedRecipient extends Address {
  readonly identityKey: Bytes;
  readonly registrationId: number;
}

export interface RetryRequest {
  /** The protocol calls this a timestamp. Sealstream puts the serial of the failed envelope there. */
  readonly serial: number;
  /** The device that sent the failed message. */
  readonly deviceId: number;
  /** The ratchet key of the failed message. A group message has none. */
  readonly ratchetKey?: Bytes;
}

/** One sender's key for one group. A `record` that does not parse counts as none. */
export interface SenderKey {
  readonly sender: Address;
  readonly distributionId: string;
  readonly record?: Bytes;
}

/** The Relay's endorsements of a group's members, as it issued them. */
export interface IssuedEndorsements {
  readonly response: Bytes;
  readonly masterKey: Bytes;
  readonly publicParams: Bytes;
  readonly members: readonly string[];
  readonly ownAccountId: string;
  readonly now: number;
}

export interface Endorsements {
  /** In the order of the members. Only the engine that made them can read them. */
  readonly endorsements: readonly Bytes[];
  readonly expiresAt: number;
}

/**
 * The Signal Protocol, as functions from bytes to bytes. An engine keeps no state and changes no argument: the caller
 * stores each record that it gets back, or drops it to undo the step. Arguments and results are plain data, so a call
 * can cross to another thread. Times are epoch milliseconds.
 *
 * Bytes from a peer or a Relay never make a call throw. The result says that they were refused.
 */
export interface Engine {
  newPrivateKey(): Bytes;
  publicKeyOf(privateKey: Bytes): Bytes;
  /** True only for the one serialisation of a key, with no bytes after it. */
  isPublicKey(key: Bytes): boolean;
  sign(privateKey: Bytes, message: Bytes): Bytes;
  verify(publicKey: Bytes, message: Bytes, signature: Bytes): boolean;
  /** Sixty digits. The order of the two accounts does not matter. */
  safetyNumber(...accounts: [a: AccountKey, b: AccountKey]): string;
  newPreKey(identityPrivateKey: Bytes, keyId: number, signed: boolean): PrivatePreKey;
  publicPreKey(key: PrivatePreKey): PublicPreKey;
  /** AES-256-GCM-SIV. */
  encryptBox(key: Bytes, nonce: Bytes, plaintext: Bytes, associated: Bytes): Bytes;
  decryptBox(key: Bytes, nonce: Bytes, ciphertext: Bytes, associated: Bytes): Bytes | undefined;

  /** Gives the new record, in which any earlier state is archived. Undefined if the bundle is refused. */
  startSession(session: Session, bundle: PreKeyBundle, now: number): Promise<Bytes | undefined>;
  /** The peer's registration id, if the session can encrypt at `now`. */
  sendsTo(record: Bytes, now: number): number | undefined;
  /** Whether `ratchetKey` is the key of the current sending chain. */
  sendsUnder(record: Bytes, ratchetKey: Bytes): boolean;
  /** Ends the session for sending. Messages that are on their way to us can still be decrypted. */
  archiveSession(record: Bytes): Bytes | undefined;
  /** Encrypts in order. It rejects unless the session can encrypt at `now`, and is with `identityKey`. */
  encrypt(session: Session, identityKey: Bytes, plaintexts: readonly Bytes[], now: number): Promise<Encrypted>;
  /** The ids of the signed and the one-time prekey that a well-formed prekey message names. Otherwise none. */
  preKeyIdsOf(ciphertext: Ciphertext): readonly number[];
  /**
   * Decrypts pairwise ciphertexts in order, each from the record that the last success left. It takes any identity and
   * spends no prekey: the caller checks both. `record` is absent if none decrypted.
   */
  decrypt(
    session: Session,
    ciphertexts: readonly Ciphertext[],
    preKeys: readonly PrivatePreKey[],
  ): Promise<{ record?: Bytes; results: readonly (Decrypted | Undecrypted)[] }>;

  /** The request to send `failed` again. Undefined if that is ill-formed, or a retry request itself. */
  writeRetryRequest(failed: Ciphertext, serial: number, deviceId: number): Bytes | undefined;
  /** Wraps a request as a ciphertext, although it is not encrypted. */
  wrapRetryRequest(request: Bytes): Ciphertext;
  readRetryRequest(wrapped: Bytes): RetryRequest | undefined;

  /** Undefined unless both signatures lead to `trustRoot`. The caller checks the expiry. */
  readCertificate(certificate: Bytes, trustRoot: Bytes): Certificate | undefined;
  /** Sealed sender version 1: each content for the one account with `identityKey`. */
  seal(
    local: LocalDevice,
    certificate: Bytes,
    identityKey: Bytes,
    contents: readonly SealedContent[],
  ): Promise<readonly Bytes[]>;
  /** Version 2: one content for many devices, in the form that the Relay cuts up. An account's devices are adjacent. */
  sealForMany(
    local: LocalDevice,
    certificate: Bytes,
    recipients: readonly SealedRecipient[],
    content: SealedContent,
  ): Promise<Bytes>;
  /** Opens envelopes of either version. */
  unseal(local: LocalDevice, envelopes: readonly Bytes[]): Promise<readonly (Unsealed | undefined)[]>;

  isSenderKeyRecord(record: Bytes): boolean;
  /** Our key as it stands, made first if there is no record, and the message that hands it to a member. */
  shareSenderKey(key: SenderKey): Promise<{ record: Bytes; distribution: Bytes }>;
  /** The distribution id that a distribution message, or a group message, names. Undefined if it is ill-formed. */
  distributionIdOf(kind: 'distribution' | 'message', bytes: Bytes): string | undefined;
  /** Gives the new record. Undefined if the distribution message is refused. */
  receiveSenderKey(key: SenderKey, distribution: Bytes): Promise<Bytes | undefined>;
  groupEncrypt(key: SenderKey, plaintext: Bytes): Promise<{ record: Bytes; ciphertext: Ciphertext }>;
  groupDecrypt(key: SenderKey, message: Bytes): Promise<{ record: Bytes; plaintext: Bytes } | undefined>;

  /** Undefined if the proof or the expiry does not hold. */
  receiveEndorsements(issued: IssuedEndorsements): Promise<Endorsements | undefined>;
  /** A group send token for exactly the members whose endorsements are given. */
  groupToken(masterKey: Bytes, endorsed: Endorsements): Promise<Bytes>;
}

export interface AccountKey {
  readonly accountId: string;
  readonly identityKey: Bytes;
}
