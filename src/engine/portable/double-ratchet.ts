import { cbc } from '@noble/ciphers/aes.js';
import type { Bytes } from '../../core/bytes.js';
import type { Address } from '../engine.js';
import { encodeAddresses } from './addresses.js';
import { type Agree, agreeWith, keyPairOf, newPrivateKey } from './curve.js';
import { nextChainKey, seedOf, skipTo } from './hash-chain.js';
import { MAX_JUMP, MAX_RECEIVING_CHAINS, MAX_SKIPPED_KEYS } from './limits.js';
import { derive, equal, zeros } from './primitives.js';
import { embed } from './protobuf.js';
import type { Randomness } from './randomness.js';
import { check, present } from './refusal.js';
import { checkMac, type InSessionMessage, writeInSessionMessage } from './session-messages.js';
import { type Chain, type State, withoutPending } from './session-record.js';
import { Spqr } from './spqr/record.js';
import { receiveSpqr, sendSpqr } from './spqr/spqr.js';

// The Double Ratchet, on one state. The keys of each message also depend on the post-quantum ratchet, SPQR.

export interface Parties {
  readonly local: Address;
  readonly peer: Address;
}

/** The key of this message has been used, or was deleted. */
export class DuplicateMessage extends Error {}

/** A session among the devices of one account is exempt from the usual limit on jumps. `checkOwnJump` bounds them. */
export const isWithSelf = (state: Pick<State, 'ourIdentity' | 'theirIdentity'>, { local, peer }: Parties): boolean =>
  equal(state.ourIdentity, state.theirIdentity) && local.accountId.toLowerCase() === peer.accountId.toLowerCase();

export function newChain(ratchetKey: Bytes, key: Bytes, ratchetPrivateKey = zeros(0)): Chain {
  return { ratchetKey, ratchetPrivateKey, chainKey: { index: 0, key }, skipped: [] };
}

async function stepRoot(rootKey: Bytes, agree: Agree, theirKey: Bytes): Promise<readonly [root: Bytes, chain: Bytes]> {
  return derive({ salt: rootKey, secret: await agree(theirKey), info: 'WhisperRatchet' }, 32, 32);
}

export function messageKeysOf(seed: Bytes, spqrKey: Bytes | undefined): { aesKey: Bytes; macKey: Bytes; iv: Bytes } {
  const [aesKey, macKey, iv] = derive({ salt: spqrKey, secret: seed, info: 'WhisperMessageKeys' }, 32, 32, 16);
  return { aesKey, macKey, iv };
}

/** The first half of a turn: a chain for their new ratchet key. */
async function addReceivingChain(state: State, theirKey: Bytes): Promise<{ state: State; chain: Chain }> {
  const agree = await agreeWith(present(state.sending).ratchetPrivateKey);
  const [rootKey, key] = await stepRoot(state.rootKey, agree, theirKey);
  const chain = newChain(theirKey, key);
  return { state: { ...state, rootKey, receiving: [...state.receiving, chain].slice(-MAX_RECEIVING_CHAINS) }, chain };
}

/** The second half: a new ratchet key of ours, and its chain. */
export async function replaceSendingChain(state: State, theirKey: Bytes, random: Randomness): Promise<State> {
  const ours = await keyPairOf(newPrivateKey(random));
  const [rootKey, key] = await stepRoot(state.rootKey, ours.agree, theirKey);
  const previousCounter = Math.max((state.sending?.chainKey?.index ?? 0) - 1, 0);
  return { ...state, rootKey, previousCounter, sending: newChain(ours.publicKey, key, ours.privateKey) };
}

function takeSeed(chain: Chain, counter: number, maxJump: number): { chain: Chain; seed: Bytes } {
  const from = present(chain.chainKey);
  if (counter < from.index) {
    const kept = chain.skipped.find(({ index }) => index === counter);
    if (!kept) throw new DuplicateMessage();
    return { chain: { ...chain, skipped: chain.skipped.filter((other) => other !== kept) }, seed: kept.seed };
  }
  check(counter - from.index <= maxJump, 'A message is too far ahead');
  const { chainKey, skipped } = skipTo(from, counter);
  const kept = [...skipped.reverse(), ...chain.skipped].slice(0, MAX_SKIPPED_KEYS);
  return { chain: { ...chain, chainKey: nextChainKey(chainKey), skipped: kept }, seed: seedOf(chainKey) };
}

export function ratchetEncrypt(
  state: State,
  plaintext: Bytes,
  { local, peer }: Parties,
  random: Randomness,
): { state: State; message: Bytes } {
  const sending = present(state.sending);
  const chainKey = present(sending.chainKey);
  const sent = sendSpqr(present(state.spqr).value(), random);
  const { aesKey, macKey, iv } = messageKeysOf(seedOf(chainKey), sent.key);
  const message = writeInSessionMessage(
    {
      ratchetKey: sending.ratchetKey,
      counter: chainKey.index,
      previousCounter: state.previousCounter,
      ciphertext: cbc(aesKey, iv).encrypt(plaintext),
      spqr: sent.message,
      addresses: state.pending && encodeAddresses(local, peer),
    },
    { macKey, senderIdentity: state.ourIdentity, recipientIdentity: state.theirIdentity },
  );
  const stepped = { ...sending, chainKey: nextChainKey(chainKey) };
  return { state: { ...state, sending: stepped, spqr: embed(Spqr, sent.spqr) }, message };
}

export async function ratchetDecrypt(
  before: State,
  message: InSessionMessage,
  parties: Parties,
  random: Randomness,
): Promise<{ state: State; plaintext: Bytes }> {
  check(message.version === before.version, 'A message is of another version than its session');
  const known = before.receiving.find(({ ratchetKey }) => equal(ratchetKey, message.ratchetKey));
  const { state, chain } = known
    ? { state: before, chain: known }
    : await addReceivingChain(before, message.ratchetKey);
  const taken = takeSeed(chain, message.counter, isWithSelf(state, parties) ? Infinity : MAX_JUMP);
  const received = receiveSpqr(present(state.spqr).value(), message.spqr ?? zeros(0));
  const { aesKey, macKey, iv } = messageKeysOf(taken.seed, received.key);

  checkMac(message, { macKey, senderIdentity: state.theirIdentity, recipientIdentity: state.ourIdentity });
  const { addresses } = message;
  check(!addresses || equal(addresses, encodeAddresses(parties.peer, parties.local)), 'A message names other devices');
  const plaintext = cbc(aesKey, iv).decrypt(message.ciphertext);

  const receiving = state.receiving.map((other) => (other === chain ? taken.chain : other));
  const after = withoutPending({ ...state, receiving, spqr: embed(Spqr, received.spqr) });
  // The turn is finished only now, so that a forged message costs one agreement and not three.
  return { state: known ? after : await replaceSendingChain(after, message.ratchetKey, random), plaintext };
}
