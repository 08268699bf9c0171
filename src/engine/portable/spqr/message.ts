import { BinaryWriter } from '@bufbuild/protobuf/wire';
import type { Bytes } from '../../../core/bytes.js';
import { byte, MAX_UINT32 } from '../primitives.js';
import { Reader } from '../protobuf-wire.js';
import { check, present } from '../refusal.js';
import { type Chunk, CHUNK_BYTES, MAX_CHUNK_NUMBER } from './erasure-code.js';

// What the post-quantum ratchet adds to each pairwise message.

export const SPQR_VERSION = 1;

/** In the order of their numbers. `ack` says "I have all of ct1", and `ekAck` says so beside a chunk of ek. */
const TYPES = ['nothing', 'header', 'ek', 'ekAck', 'ack', 'ct1', 'ct2'] as const;

export type Payload =
  | { readonly type: 'nothing' | 'ack' }
  | { readonly type: 'header' | 'ek' | 'ekAck' | 'ct1' | 'ct2'; readonly chunk: Chunk };

export interface SpqrMessage {
  readonly epoch: number;
  /** Of the message's key, in the chains of the epoch before. */
  readonly index: number;
  /** Absent if the message is of a later version, of which only the two numbers can be read. */
  readonly payload?: Payload;
}

export function writeSpqrMessage(epoch: number, index: number, payload: Payload): Bytes {
  const writer = new BinaryWriter().raw(byte(SPQR_VERSION)).uint64(epoch).uint32(index);
  writer.raw(byte(TYPES.indexOf(payload.type)));
  if ('chunk' in payload) writer.uint32(payload.chunk.number).raw(payload.chunk.data);
  return writer.finish();
}

function readPayload(reader: Reader): Payload {
  const [number = 0] = reader.take(1);
  const type = present(TYPES[number], 'A known type of payload');
  if (type === 'nothing' || type === 'ack') return { type };
  const chunk = { number: Number(reader.wrappingVarint()), data: reader.take(CHUNK_BYTES) };
  check(chunk.number <= MAX_CHUNK_NUMBER, 'A chunk number is out of range');
  return { type, chunk };
}

export function readSpqrMessage(bytes: Bytes): SpqrMessage {
  const reader = new Reader(bytes);
  const [version = 0] = reader.take(1);
  check(version >= SPQR_VERSION, 'A message lacks the post-quantum ratchet');
  const [epoch, index] = [Number(reader.wrappingVarint()), Number(reader.wrappingVarint())];
  check(epoch >= 1, 'An epoch is out of range');
  check(index <= MAX_UINT32, 'An index is out of range');
  return { epoch, index, payload: version === SPQR_VERSION ? readPayload(reader) : undefined };
}
