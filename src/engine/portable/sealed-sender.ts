import { type Bytes, toBase64 } from '../../core/bytes.js';
import type { LocalDevice, SealedContent, SealedRecipient, Unsealed } from '../engine.js';
import { parseCertificate } from './certificates.js';
import { type Agree, type KeyPair, keyPairOf, readPublicKey } from './curve.js';
import type { Randomness } from './randomness.js';
import { check, refused } from './refusal.js';
import { writeContent } from './sealed-content.js';
import { sealV1, unsealV1 } from './sealed-sender-v1.js';
import { sealV2, unsealV2 } from './sealed-sender-v2.js';

/** Two identity keys agree on the same secret in every envelope, so a batch computes it once. */
function remembering(agree: Agree): Agree {
  const secrets = new Map<string, Promise<Bytes>>();
  return (publicKey) => {
    const id = toBase64(publicKey);
    const secret = secrets.get(id) ?? agree(publicKey);
    secrets.set(id, secret);
    return secret;
  };
}

export async function seal(
  local: LocalDevice,
  certificate: Bytes,
  identityKey: Bytes,
  contents: readonly SealedContent[],
  random: Randomness,
): Promise<Bytes[]> {
  parseCertificate(certificate);
  const theirKey = readPublicKey(identityKey);
  const pair = await keyPairOf(local.identityPrivateKey);
  const identity = { ...pair, agree: remembering(pair.agree) };
  return Promise.all(contents.map((content) => sealV1(identity, theirKey, writeContent(certificate, content), random)));
}

export async function sealForMany(
  local: LocalDevice,
  certificate: Bytes,
  recipients: readonly SealedRecipient[],
  content: SealedContent,
  random: Randomness,
): Promise<Bytes> {
  parseCertificate(certificate);
  return sealV2(await keyPairOf(local.identityPrivateKey), recipients, writeContent(certificate, content), random);
}

async function unsealOne(identity: KeyPair, agreeWithSender: Agree, envelope: Bytes): Promise<Unsealed> {
  const version = (envelope[0] ?? 0) >> 4;
  check(version <= 2, 'The version of a seal is unknown');
  return (version <= 1 ? unsealV1 : unsealV2)(identity, agreeWithSender, envelope.subarray(1));
}

export async function unseal(local: LocalDevice, envelopes: readonly Bytes[]): Promise<(Unsealed | undefined)[]> {
  const identity = await keyPairOf(local.identityPrivateKey);
  const agreeWithSender = remembering(identity.agree);
  return Promise.all(envelopes.map((envelope) => unsealOne(identity, agreeWithSender, envelope).catch(refused)));
}
