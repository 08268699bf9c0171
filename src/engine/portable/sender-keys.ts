import { cbc } from '@noble/ciphers/aes.js';
import { type Bytes, viewOf } from '../../core/bytes.js';
import { type Ciphertext, CIPHERTEXT, type SenderKey } from '../engine.js';
import { newPrivateKey, publicKeyOf } from './curve.js';
import { nextChainKey, seedOf, skipTo } from './hash-chain.js';
import { MAX_JUMP, MAX_SENDER_KEY_STATES, MAX_SKIPPED_KEYS } from './limits.js';
import { derive, equal, zeros } from './primitives.js';
import { bytes, defaulted, message, optional, repeated, uint32, type ValueOf } from './protobuf.js';
import type { Randomness } from './randomness.js';
import { check, present, unlessRefused } from './refusal.js';
import {
  readDistribution,
  readGroupMessage,
  SENDER_KEY_VERSION,
  writeDistribution,
  writeGroupMessage,
} from './sender-key-messages.js';
import { checkSignature, sign } from './signatures.js';

// A sender key is a hash chain that every member of a group knows, and a signing key that only its sender has.

const State = message({
  chainId: defaulted(1, uint32),
  chainKey: optional(2, message({ index: defaulted(1, uint32), key: defaulted(2, bytes) })),
  signingKey: optional(3, message({ publicKey: defaulted(1, bytes), privateKey: defaulted(2, bytes) })),
  /** Oldest first. */
  skipped: repeated(4, message({ index: defaulted(1, uint32), seed: defaulted(2, bytes) })),
  version: defaulted(5, uint32),
});
type State = ValueOf<typeof State>;

/** Newest first. */
export const SenderKeyRecord = message({ states: repeated(1, State) });

export const readStates = (record: Bytes | undefined): readonly State[] | undefined =>
  record && unlessRefused(() => SenderKeyRecord.decode(record).states);

function cipherOf(seed: Bytes): ReturnType<typeof cbc> {
  const [iv, key] = derive({ secret: seed, info: 'WhisperGroup' }, 16, 32);
  return cbc(key, iv);
}

function newState(random: Randomness): State {
  const chainId = viewOf(random.bytes(4)).getUint32(0) >>> 1;
  const chainKey = { index: 0, key: random.bytes(32) };
  const privateKey = newPrivateKey(random);
  const signingKey = { publicKey: publicKeyOf(privateKey), privateKey };
  return { chainId, chainKey, signingKey, skipped: [], version: SENDER_KEY_VERSION };
}

export function shareSenderKey(key: SenderKey, random: Randomness): { record: Bytes; distribution: Bytes } {
  const states = readStates(key.record) ?? [newState(random)];
  const { chainId, chainKey, signingKey } = present(states[0]);
  const distribution = writeDistribution({
    distributionId: key.distributionId,
    chainId,
    index: present(chainKey).index,
    chainKey: present(chainKey).key,
    signingKey: present(signingKey).publicKey,
  });
  return { record: SenderKeyRecord.encode({ states }), distribution };
}

export function receiveSenderKey(key: SenderKey, distribution: Bytes): Bytes {
  const { chainId, index, chainKey, signingKey: publicKey } = readDistribution(distribution);
  const states = readStates(key.record) ?? [];
  // A key that is known already stays where its chain stands, or its used messages could be decrypted again.
  const known = states.find((one) => one.chainId === chainId && equal(present(one.signingKey).publicKey, publicKey));
  const state = known ?? {
    chainId,
    chainKey: { index, key: chainKey },
    signingKey: { publicKey, privateKey: zeros(0) },
    skipped: [],
    version: SENDER_KEY_VERSION,
  };
  const others = states.filter((other) => other.chainId !== chainId);
  return SenderKeyRecord.encode({ states: [state, ...others].slice(0, MAX_SENDER_KEY_STATES) });
}

export function groupEncrypt(
  { record, distributionId }: SenderKey,
  plaintext: Bytes,
  random: Randomness,
): { record: Bytes; ciphertext: Ciphertext } {
  const [first, ...others] = readStates(record) ?? [];
  const state = present(first, 'The sender key');
  const chainKey = present(state.chainKey);
  const ciphertext = cipherOf(seedOf(chainKey)).encrypt(plaintext);
  const body = { distributionId, chainId: state.chainId, index: chainKey.index, ciphertext };
  const signed = writeGroupMessage(body, (data) => sign(present(state.signingKey).privateKey, data, random));
  return {
    record: SenderKeyRecord.encode({ states: [{ ...state, chainKey: nextChainKey(chainKey) }, ...others] }),
    ciphertext: { type: CIPHERTEXT.senderKey, bytes: signed },
  };
}

function takeSeed(state: State, index: number): { state: State; seed: Bytes } {
  const from = present(state.chainKey);
  if (index < from.index) {
    const kept = state.skipped.find((one) => one.index === index);
    const skipped = state.skipped.filter((other) => other !== kept);
    return { state: { ...state, skipped }, seed: present(kept, 'The key of a group message').seed };
  }
  check(index - from.index <= MAX_JUMP, 'A group message is too far ahead');
  const { chainKey, skipped } = skipTo(from, index);
  const kept = [...state.skipped, ...skipped].slice(-MAX_SKIPPED_KEYS);
  return { state: { ...state, chainKey: nextChainKey(chainKey), skipped: kept }, seed: seedOf(chainKey) };
}

export function groupDecrypt(key: SenderKey, encoded: Bytes): { record: Bytes; plaintext: Bytes } {
  const { chainId, index, ciphertext, signed, signature } = readGroupMessage(encoded);
  const states = readStates(key.record) ?? [];
  const found = states.find((one) => one.chainId === chainId);
  const before = present(found, 'The sender key');
  checkSignature(present(before.signingKey).publicKey, signed, signature);
  const { state, seed } = takeSeed(before, index);
  const plaintext = cipherOf(seed).decrypt(ciphertext);
  return { record: SenderKeyRecord.encode({ states: states.with(states.indexOf(before), state) }), plaintext };
}
