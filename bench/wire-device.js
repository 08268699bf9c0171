// A device that speaks the wire protocol by hand, for measuring the Relay and the mailbox with no encryption in the way.
import { randomBytes } from 'node:crypto';
import { KEMKeyPair, PrivateKey } from '@signalapp/libsignal-client';
import { accountIdOf } from 'sealstream/relay';
import { Agent } from 'undici';
import { BODY_BYTES } from './measure.js';

const agent = new Agent();
const base64 = (bytes) => Buffer.from(bytes).toString('base64');
const key = PrivateKey.generate();
const publicKey = base64(key.getPublicKey().serialize());
const kyberKey = KEMKeyPair.generate().getPublicKey().serialize();
const sign = (bytes) => base64(key.sign(Buffer.from(bytes)));
const signedKey = {
  keyId: 1,
  publicKey,
  signature: sign(key.getPublicKey().serialize()),
  kyberKey: base64(kyberKey),
  kyberSignature: sign(kyberKey),
};
const envelope = base64(randomBytes(BODY_BYTES));

let serial = Date.now() * 1000;

async function call(origin, path, body, token) {
  const headers = { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) };
  const response = await agent.request({
    origin,
    path: `/v1/${path}`,
    method: 'POST',
    headers,
    body: JSON.stringify(body),
  });
  const answer = await response.body.json();
  if (response.statusCode !== 200) throw new Error(`${path}: ${answer.error.code}`);
  return answer;
}

export async function wireDevice(url, account) {
  const accountId = accountIdOf(account);
  const { challenge } = await call(url, 'auth/challenge', {});
  const proven = (purpose) => ({
    accountId,
    deviceKey: publicKey,
    challenge,
    proof: sign(`sealstream ${purpose} v1\n${accountId}\n${publicKey}\n${challenge}`),
  });
  const proof = proven('register');
  const keys = {
    identityKey: publicKey,
    registrationId: 1,
    accessKey: base64(randomBytes(16)),
    signedKey,
    oneTimeKeys: [],
  };
  const { deviceId } = await call(url, 'auth/register', { ...proof, ...keys, account, identityProof: proof.proof });
  const { token } = await call(url, 'auth/token', { ...proven('token'), deviceId });
  return { accountId, deviceId, token };
}

/** Posts `count` messages in one request, under keys that rise as the client's do, and checks that each was stored. */
export async function postBurst(url, from, { accountId, deviceId }, count) {
  const keys = randomBytes(9 * count);
  const envelopes = [{ deviceId, registrationId: 1, envelope }];
  const posts = Array.from({ length: count }, (_, index) => ({
    key: (++serial).toString(16) + keys.toString('base64url', 9 * index, 9 * index + 9),
    accountId,
    envelopes,
  }));
  const { results } = await call(url, 'delivery/send', { posts }, from.token);
  if (results.some(({ duplicate }) => duplicate !== false)) throw new Error('The Relay did not store a post');
}

export async function assertEmpty(url, { token }) {
  const { messages } = await call(url, 'mailbox/pull', {}, token);
  if (messages.length > 0) throw new Error('The drain left mail on the Relay');
}
