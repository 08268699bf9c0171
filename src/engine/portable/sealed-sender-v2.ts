import { BinaryWriter } from '@bufbuild/protobuf/wire';
import { gcmsiv } from '@noble/ciphers/aes.js';
import type { Bytes } from '../../core/bytes.js';
import type { SealedRecipient, Unsealed } from '../engine.js';
import { checkedDeviceId, serviceIdOf } from './addresses.js';
import { type Agree, fromRaw, type KeyPair, keyPairOf, rawOf, readPublicKey } from './curve.js';
import { bigEndian, byte, concat, derive, equal, zeros } from './primitives.js';
import { Reader } from './protobuf-wire.js';
import type { Randomness } from './randomness.js';
import { check } from './refusal.js';
import { readContent } from './sealed-content.js';

// Sealed sender for many recipients. One random seed gives the content's key and an ephemeral key pair. Each account
// gets the seed, masked for it alone, and a tag that proves the sender to it.

const VERSION_BYTE = byte(0x23);
const SEED_BYTES = 32;
const TAG_BYTES = 16;
const MAX_REGISTRATION_ID = 0x3fff;
const MORE_DEVICES = 0x8000;

const expand = (label: string, length: number, ...parts: Bytes[]): Bytes =>
  derive({ secret: concat(...parts), info: `Sealed Sender v2: ${label}` }, length)[0];

const ephemeralOf = (seed: Bytes): Promise<KeyPair> => keyPairOf(expand('r (2023-08)', 32, seed));
const cipherOf = (seed: Bytes): ReturnType<typeof gcmsiv> => gcmsiv(expand('K', 32, seed), zeros(12));

/** Masks a seed, or unmasks it. */
function mask(seed: Bytes, secret: Bytes, ephemeralKey: Bytes, recipientKey: Bytes): Bytes {
  return expand('DH', SEED_BYTES, secret, ephemeralKey, recipientKey).map((value, i) => value ^ (seed[i] ?? 0));
}

function tagOf(secret: Bytes, ephemeralKey: Bytes, masked: Bytes, senderKey: Bytes, recipientKey: Bytes): Bytes {
  return expand('DH-sender', TAG_BYTES, secret, ephemeralKey, masked, senderKey, recipientKey);
}

type Account = [SealedRecipient, ...SealedRecipient[]];

function byAccount(recipients: readonly SealedRecipient[]): Account[] {
  const accounts: Account[] = [];
  for (const device of recipients) {
    const last = accounts.at(-1);
    if (last?.[0].accountId === device.accountId) last.push(device);
    else accounts.push([device]);
  }
  return accounts;
}

function writeDevice({ deviceId, registrationId }: SealedRecipient, isLast: boolean): Bytes {
  check(registrationId <= MAX_REGISTRATION_ID, 'A registration id is out of range');
  return concat(byte(checkedDeviceId(deviceId)), bigEndian(isLast ? registrationId : registrationId | MORE_DEVICES, 2));
}

export async function sealV2(
  identity: KeyPair,
  recipients: readonly SealedRecipient[],
  content: Bytes,
  random: Randomness,
): Promise<Bytes> {
  const seed = random.bytes(SEED_BYTES);
  const ephemeral = await ephemeralOf(seed);
  const writeAccount = async (devices: Account): Promise<Bytes> => {
    const theirKey = readPublicKey(devices[0].identityKey);
    const masked = mask(seed, await ephemeral.agree(theirKey), ephemeral.publicKey, theirKey);
    const tag = tagOf(await identity.agree(theirKey), ephemeral.publicKey, masked, identity.publicKey, theirKey);
    const list = devices.map((device, i) => writeDevice(device, i === devices.length - 1));
    return concat(serviceIdOf(devices[0].accountId), ...list, masked, tag);
  };
  const accounts = await Promise.all(byAccount(recipients).map(writeAccount));
  const count = new BinaryWriter().uint32(accounts.length).finish();
  return concat(VERSION_BYTE, count, ...accounts, rawOf(ephemeral.publicKey), cipherOf(seed).encrypt(content));
}

/** Opens the part that the Relay cut out for one account. */
export async function unsealV2(identity: KeyPair, agreeWithSender: Agree, body: Bytes): Promise<Unsealed> {
  const reader = new Reader(body);
  const [masked, tag, ephemeralKey] = [reader.take(SEED_BYTES), reader.take(TAG_BYTES), fromRaw(reader.take(32))];
  const seed = mask(masked, await identity.agree(ephemeralKey), ephemeralKey, identity.publicKey);
  check(equal((await ephemeralOf(seed)).publicKey, ephemeralKey), 'The seed of a seal does not give its key');
  const { unsealed, certifiedKey } = readContent(cipherOf(seed).decrypt(reader.take(reader.remaining)));
  const expected = tagOf(await agreeWithSender(certifiedKey), ephemeralKey, masked, certifiedKey, identity.publicKey);
  check(equal(tag, expected), 'The tag of a seal is wrong');
  return unsealed;
}
