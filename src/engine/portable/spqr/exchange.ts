import type { Bytes } from '../../../core/bytes.js';
import { concat, equal } from '../primitives.js';
import type { Randomness } from '../randomness.js';
import { check } from '../refusal.js';
import { absorb, ciphertextMac, headerMac, MAC_BYTES } from './authenticator.js';
import { addChunk, type Chunk, decoded, newDecoder, newEncoder, nextChunk } from './erasure-code.js';
import type { Payload } from './message.js';
import type { Core, Decoder, Encoder, Exchange } from './record.js';
import * as kem from './split-kem.js';

// One ML-KEM exchange for each epoch, spread over the messages of a conversation. One side sends a header and ek, the
// other answers with ct1 and ct2, and then they swap roles.

interface Step {
  readonly state: Exchange;
  /** The secret of the epoch, in the step that learns it. */
  readonly secret?: Bytes;
}

type StateOf<Kind extends Exchange['kind']> = Extract<Exchange, { kind: Kind }>;

export const awaitHeader = (core: Core): Exchange => ({
  kind: 'collectingHeader',
  value: { core, decoder: newDecoder(kem.HEADER_BYTES + MAC_BYTES) },
});

function sendChunk(
  state: Extract<Exchange, { value: { encoder: Encoder } }>,
  type: Extract<Payload, { chunk: Chunk }>['type'],
): Step & { payload: Payload } {
  const { encoder, chunk } = nextChunk(state.value.encoder);
  return { state: { ...state, value: { ...state.value, encoder } } as Exchange, payload: { type, chunk } };
}

export function sendExchange(state: Exchange, random: Randomness): Step & { payload: Payload } {
  switch (state.kind) {
    case 'noKeyPair': {
      const { core } = state.value;
      const { header, ek, dk } = kem.newKeyPair(random);
      const encoder = newEncoder(concat(header, headerMac(core, header)));
      return sendChunk({ kind: 'sendingHeader', value: { core: { ...core, ek, dk }, encoder } }, 'header');
    }
    case 'sendingHeader':
      return sendChunk(state, 'header');
    case 'collectingCt1':
      return sendChunk(state, 'ek');
    case 'hasCt1':
      return sendChunk(state, 'ekAck');
    case 'collectingCt2':
      return { state, payload: { type: 'ack' } };
    case 'collectingHeader':
    case 'collectingEk':
      return { state, payload: { type: 'nothing' } };
    case 'hasHeader': {
      const { header } = state.value.core;
      const { ct1, noise, sharedSecret } = kem.encapsulateCt1(header, random);
      const { core, secret } = absorb(state.value.core, sharedSecret);
      const value = { core: { ...core, header, noise, ct1 }, encoder: newEncoder(ct1), decoder: state.value.decoder };
      return { ...sendChunk({ kind: 'sendingCt1', value }, 'ct1'), secret };
    }
    case 'sendingCt1':
    case 'hasEk':
      return sendChunk(state, 'ct1');
    case 'sendingCt2':
      return sendChunk(state, 'ct2');
  }
}

function collect(from: Decoder, chunk: Chunk): { decoder: Decoder; whole?: Bytes } {
  const decoder = addChunk(from, chunk);
  return { decoder, whole: decoded(decoder) };
}

function collectCt1({ core, encoder, decoder: from }: StateOf<'collectingCt1'>['value'], chunk: Chunk): Exchange {
  const { decoder, whole: ct1 } = collect(from, chunk);
  if (!ct1) return { kind: 'collectingCt1', value: { core, encoder, decoder } };
  return { kind: 'hasCt1', value: { core: { ...core, ct1 }, encoder } };
}

function collectCt2({ core, decoder: from }: StateOf<'collectingCt2'>['value'], chunk: Chunk): Step {
  const { decoder, whole } = collect(from, chunk);
  if (!whole) return { state: { kind: 'collectingCt2', value: { core, decoder } } };
  const [ct2, mac] = [whole.subarray(0, kem.CT2_BYTES), whole.subarray(kem.CT2_BYTES)];
  const { core: next, secret } = absorb(core, kem.decapsulate(core.dk, core.ct1, ct2));
  check(equal(mac, ciphertextMac(next, core.ct1, ct2)), 'The MAC of a post-quantum ciphertext is wrong');
  return { state: awaitHeader({ ...next, epoch: next.epoch + 1 }), secret };
}

function collectHeader({ core, decoder: from }: StateOf<'collectingHeader'>['value'], chunk: Chunk): Exchange {
  const { decoder, whole } = collect(from, chunk);
  if (!whole) return { kind: 'collectingHeader', value: { core, decoder } };
  const [header, mac] = [whole.subarray(0, kem.HEADER_BYTES), whole.subarray(kem.HEADER_BYTES)];
  check(equal(mac, headerMac(core, header)), 'The MAC of a post-quantum header is wrong');
  return { kind: 'hasHeader', value: { core: { ...core, header }, decoder: newDecoder(kem.EK_BYTES) } };
}

/** ct2 is sent once ek is whole and the peer has confirmed ct1, in either order. */
function collectEk(state: StateOf<'sendingCt1' | 'collectingEk'>, chunk: Chunk, confirmsCt1: boolean): Exchange {
  const { core } = state.value;
  const { decoder, whole: ek } = collect(state.value.decoder, chunk);
  if (ek) kem.checkEk(core.header, ek);
  if (state.kind === 'collectingEk' || confirmsCt1)
    return ek ? beginCt2({ ...core, ek }) : { kind: 'collectingEk', value: { core, decoder } };
  const { encoder } = state.value;
  if (ek) return { kind: 'hasEk', value: { core: { ...core, ek }, encoder } };
  return { kind: 'sendingCt1', value: { core, encoder, decoder } };
}

function beginCt2({ noise, ek, ct1, epoch, auth }: StateOf<'hasEk'>['value']['core']): Exchange {
  const core = { epoch, auth };
  const ct2 = kem.encapsulateCt2(ek, noise);
  return { kind: 'sendingCt2', value: { core, encoder: newEncoder(concat(ct2, ciphertextMac(core, ct1, ct2))) } };
}

/** Undefined if the state has no use for the payload. */
function receivePayload(state: Exchange, payload: Payload): Step | undefined {
  const { kind, value } = state;
  switch (payload.type) {
    case 'header':
      return kind === 'collectingHeader' ? { state: collectHeader(value, payload.chunk) } : undefined;
    case 'ct1':
      if (kind === 'sendingHeader') {
        const first = { core: value.core, encoder: newEncoder(value.core.ek), decoder: newDecoder(kem.CT1_BYTES) };
        return { state: collectCt1(first, payload.chunk) };
      }
      return kind === 'collectingCt1' ? { state: collectCt1(value, payload.chunk) } : undefined;
    case 'ct2':
      if (kind === 'hasCt1')
        return collectCt2({ core: value.core, decoder: newDecoder(kem.CT2_BYTES + MAC_BYTES) }, payload.chunk);
      return kind === 'collectingCt2' ? collectCt2(value, payload.chunk) : undefined;
    case 'ek':
    case 'ekAck':
      if (kind === 'sendingCt1' || kind === 'collectingEk')
        return { state: collectEk(state, payload.chunk, payload.type === 'ekAck') };
      return kind === 'hasEk' && payload.type === 'ekAck' ? { state: beginCt2(value.core) } : undefined;
    case 'ack':
      return kind === 'hasEk' ? { state: beginCt2(value.core) } : undefined;
    case 'nothing':
      return undefined;
  }
}

export function receiveExchange(state: Exchange, epoch: number, payload: Payload): Step {
  const { core } = state.value;
  if (epoch < core.epoch) return { state };
  if (epoch === core.epoch) return receivePayload(state, payload) ?? { state };
  // The peer moves on when it has all of ct2.
  check(state.kind === 'sendingCt2' && epoch === core.epoch + 1, 'A message is from a future epoch');
  return { state: { kind: 'noKeyPair', value: { core: { epoch, auth: core.auth } } } };
}
