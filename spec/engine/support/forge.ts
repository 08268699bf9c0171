import { cbc } from '@noble/ciphers/aes.js';
import { ed25519 } from '@noble/curves/ed25519.js';
import { type Bytes, toUtf8 } from '../../../src/core/bytes.js';
import { type Ciphertext, CIPHERTEXT } from '../../../src/engine/engine.js';
import { fromRaw } from '../../../src/engine/portable/curve.js';
import { messageKeysOf } from '../../../src/engine/portable/double-ratchet.js';
import { seedOf, skipTo } from '../../../src/engine/portable/hash-chain.js';
import { concat, mac } from '../../../src/engine/portable/primitives.js';
import { bytes, message, optional, uint32, type ValueOf } from '../../../src/engine/portable/protobuf.js';
import { sendSpqr } from '../../../src/engine/portable/spqr/spqr.js';
import { seeded } from './chance.js';
import type { Device } from './device.js';

// What a peer with the right keys could send, and no engine would. It reaches the checks behind the MAC.

const InSession = message({
  ratchetKey: optional(1, bytes),
  counter: optional(2, uint32),
  previousCounter: optional(3, uint32),
  ciphertext: optional(4, bytes),
  spqr: optional(5, bytes),
  addresses: optional(6, bytes),
});

const PreKey = message({
  oneTimeKeyId: optional(1, uint32),
  baseKey: optional(2, bytes),
  identityKey: optional(3, bytes),
  inner: optional(4, bytes),
  registrationId: optional(5, uint32),
  signedKeyId: optional(6, uint32),
  kyberKeyId: optional(7, uint32),
  kyberCiphertext: optional(8, bytes),
});

export interface Forgery {
  /** How many keys of the Double Ratchet to pass over. The post-quantum ratchet passes over none. */
  readonly skip?: number;
  /** Replaces the post-quantum key. */
  readonly key?: { readonly spqr: Bytes | undefined };
  readonly fields?: (genuine: ValueOf<typeof InSession>) => ValueOf<typeof InSession>;
  /** Changes the version byte and the fields, before the MAC is made. */
  readonly bytes?: (genuine: Bytes) => Bytes;
}

/** The sender's next message, with the text "forged", changed and then authenticated. The sender's record stays. */
export function forge({ state, spqr }: Device, forgery: Forgery = {}): Ciphertext {
  const { chainKey } = skipTo(state.sending!.chainKey!, state.sending!.chainKey!.index + (forgery.skip ?? 0));
  const sent = sendSpqr(spqr, seeded('forge'));
  const { aesKey, macKey, iv } = messageKeysOf(seedOf(chainKey), forgery.key ? forgery.key.spqr : sent.key);
  const ciphertext = cbc(aesKey, iv).encrypt(toUtf8('forged'));
  const fields = { ratchetKey: state.sending!.ratchetKey, counter: chainKey.index, ciphertext, spqr: sent.message };
  const genuine = concat(Uint8Array.of(0x44), InSession.encode({ ...fields, ...forgery.fields?.(fields) }));
  const body = forgery.bytes?.(genuine) ?? genuine;
  const tag = mac(macKey, state.ourIdentity, state.theirIdentity, body).subarray(0, 8);
  return { type: CIPHERTEXT.inSession, bytes: concat(body, tag) };
}

export function editPreKeyMessage(
  { type, bytes }: Ciphertext,
  change: (genuine: ValueOf<typeof PreKey>) => ValueOf<typeof PreKey>,
  versionByte = 0x44,
): Ciphertext {
  const genuine = PreKey.decode(bytes.subarray(1));
  return { type, bytes: concat(Uint8Array.of(versionByte), PreKey.encode({ ...genuine, ...change(genuine) })) };
}

/** A copy with bits of one byte inverted. A negative position counts from the end. */
export const flipped = (bytes: Bytes, position: number, bits = 1): Bytes =>
  bytes.with(position, bytes.at(position)! ^ bits);

/** The key plus the point of order 2, which is 1/u. It gives the same agreements. */
export function withTorsion(publicKey: Bytes): Bytes {
  const { Fp } = ed25519.Point;
  return fromRaw(Fp.toBytes(Fp.inv(Fp.fromBytes(publicKey.subarray(1)))) as Bytes);
}

export const SMALL_ORDER_KEY = fromRaw(new Uint8Array(32));
