import { ctr } from '@noble/ciphers/aes.js';
import { type Bytes, toUtf8 } from '../../core/bytes.js';
import type { Unsealed } from '../engine.js';
import { type Agree, type KeyPair, keyPairOf, newPrivateKey, readPublicKey } from './curve.js';
import { byte, concat, derive, equal, mac, zeros } from './primitives.js';
import { bytes, message, required } from './protobuf.js';
import type { Randomness } from './randomness.js';
import { check } from './refusal.js';
import { readContent } from './sealed-content.js';

// Sealed sender for one recipient. An ephemeral key hides the sender's identity key, and that key hides the content.

const VERSION_BYTE = byte(0x11);
const SALT_PREFIX = toUtf8('UnidentifiedDelivery');
const MAC_BYTES = 10;

const Envelope = message({
  ephemeralKey: required(1, bytes),
  sealedKey: required(2, bytes),
  sealedContent: required(3, bytes),
});

interface BoxKeys {
  readonly chainKey: Bytes;
  readonly cipherKey: Bytes;
  readonly macKey: Bytes;
}

function boxKeysOf(secret: Bytes, ...salt: Bytes[]): BoxKeys {
  const [chainKey, cipherKey, macKey] = derive({ salt: concat(...salt), secret, info: zeros(0) }, 32, 32, 32);
  return { chainKey, cipherKey, macKey };
}

function box({ cipherKey, macKey }: BoxKeys, plaintext: Bytes): Bytes {
  const ciphertext = ctr(cipherKey, zeros(16)).encrypt(plaintext);
  return concat(ciphertext, mac(macKey, ciphertext).subarray(0, MAC_BYTES));
}

function unbox({ cipherKey, macKey }: BoxKeys, boxed: Bytes): Bytes {
  const [ciphertext, received] = [boxed.subarray(0, -MAC_BYTES), boxed.subarray(-MAC_BYTES)];
  check(equal(received, mac(macKey, ciphertext).subarray(0, MAC_BYTES)), 'The MAC of a seal is wrong');
  return ctr(cipherKey, zeros(16)).decrypt(ciphertext);
}

export async function sealV1(identity: KeyPair, theirKey: Bytes, content: Bytes, random: Randomness): Promise<Bytes> {
  const ephemeral = await keyPairOf(newPrivateKey(random));
  const outer = boxKeysOf(await ephemeral.agree(theirKey), SALT_PREFIX, theirKey, ephemeral.publicKey);
  const sealedKey = box(outer, identity.publicKey);
  const sealedContent = box(boxKeysOf(await identity.agree(theirKey), outer.chainKey, sealedKey), content);
  return concat(VERSION_BYTE, Envelope.encode({ ephemeralKey: ephemeral.publicKey, sealedKey, sealedContent }));
}

export async function unsealV1(identity: KeyPair, agreeWithSender: Agree, body: Bytes): Promise<Unsealed> {
  const { ephemeralKey, sealedKey, sealedContent } = Envelope.decode(body);
  const ephemeral = readPublicKey(ephemeralKey);
  const outer = boxKeysOf(await identity.agree(ephemeral), SALT_PREFIX, identity.publicKey, ephemeral);
  const senderKey = unbox(outer, sealedKey);
  const inner = boxKeysOf(await agreeWithSender(readPublicKey(senderKey)), outer.chainKey, sealedKey);
  const { unsealed, certifiedKey } = readContent(unbox(inner, sealedContent));
  check(equal(senderKey, certifiedKey), 'A seal was made with another key than its certificate names');
  return unsealed;
}
