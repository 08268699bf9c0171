import type { Bytes } from '../../../core/bytes.js';
import { MAX_UINT32 } from '../primitives.js';
import type { Randomness } from '../randomness.js';
import { check, present } from '../refusal.js';
import { firstCore } from './authenticator.js';
import { addEpoch, receivingKey, sendingKey, startChains } from './chains.js';
import { awaitHeader, receiveExchange, sendExchange } from './exchange.js';
import { readSpqrMessage, SPQR_VERSION, writeSpqrMessage } from './message.js';
import type { Chains, Exchange, Spqr } from './record.js';

// The Sparse Post-Quantum Ratchet. A key exchange yields a secret for each epoch, and chains turn those into a key for
// each message. While the exchange of an epoch runs, messages use the chains of the epoch before.

export type Role = 'initiator' | 'responder';

export function startSpqr(key: Bytes, role: Role, isWithSelf: boolean): Spqr {
  const core = firstCore(key);
  const state: Exchange = role === 'initiator' ? { kind: 'noKeyPair', value: { core } } : awaitHeader(core);
  const limits = { maxJump: isWithSelf ? MAX_UINT32 : 0, maxSkipped: 0 };
  const direction = role === 'initiator' ? 0 : 1;
  return { start: { key, direction, minimumVersion: SPQR_VERSION, limits }, exchange: { state } };
}

function chainsOf(spqr: Spqr, newSecret?: Bytes): Chains {
  const chains = spqr.chains ?? startChains(present(spqr.start));
  return newSecret ? addEpoch(chains, newSecret) : chains;
}

export function sendSpqr(spqr: Spqr, random: Randomness): { spqr: Spqr; message: Bytes; key: Bytes } {
  const { state, payload, secret } = sendExchange(spqr.exchange.state, random);
  const { epoch } = state.value.core;
  const { chains, index, key } = sendingKey(chainsOf(spqr, secret), epoch - 1);
  return { spqr: { ...spqr, chains, exchange: { state } }, message: writeSpqrMessage(epoch, index, payload), key };
}

export function receiveSpqr(spqr: Spqr, message: Bytes): { spqr: Spqr; key?: Bytes } {
  const { epoch, index, payload } = readSpqrMessage(message);
  if (!payload) {
    // A peer with a later version may begin with it, and steps down to ours when it hears from us.
    check(spqr.start, 'The peer changed its version of the post-quantum ratchet');
    const { chains, key } = receivingKey(chainsOf(spqr), 0, index);
    return { spqr: { ...spqr, chains }, key };
  }
  const { state, secret } = receiveExchange(spqr.exchange.state, epoch, payload);
  const before = chainsOf(spqr, secret);
  // libsignal reads this pair of numbers as "no post-quantum key", although it never sends it.
  const { chains, key } = epoch === 1 && index === 0 ? { chains: before } : receivingKey(before, epoch - 1, index);
  return { spqr: { chains, exchange: { state } }, key };
}
