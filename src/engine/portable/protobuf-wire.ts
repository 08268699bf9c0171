import { BinaryReader, WireType } from '@bufbuild/protobuf/wire';
import type { Bytes } from '../../core/bytes.js';
import { MAX_UINT32 } from './primitives.js';
import { check } from './refusal.js';

// The library's reader lets numbers overflow, and refuses a padded tag. libsignal does neither, so tags and lengths
// are read here as 64-bit varints.

const MAX_VARINT_BYTES = 10;
const MAX_DEPTH = 100;

/** One occurrence of a field: a number, or the bytes of a string or a message. */
export interface WireField {
  readonly number: number;
  readonly wireType: WireType;
  readonly value: bigint | Bytes;
}

/** Reads from the front of some bytes, and throws at their end. */
export class Reader {
  readonly #reader: BinaryReader;

  constructor(private readonly bytes: Bytes) {
    this.#reader = new BinaryReader(bytes);
  }

  get remaining(): number {
    return this.bytes.length - this.#reader.pos;
  }

  take(length: number): Bytes {
    check(length <= this.remaining, 'The input ends early');
    return this.bytes.subarray(this.#reader.pos, (this.#reader.pos += length));
  }

  /** Drops any bits above the 64th. */
  wrappingVarint(): bigint {
    return BigInt(this.#reader.uint64());
  }

  varint(): bigint {
    const last = this.#reader.pos + MAX_VARINT_BYTES - 1;
    const value = this.wrappingVarint();
    check(this.#reader.pos <= last || (this.bytes[last] ?? 0) <= 1, 'A varint overflows');
    return value;
  }

  fixed64(): bigint {
    return BigInt(this.#reader.fixed64());
  }
}

function readValue(reader: Reader, number: number, wireType: WireType, depth: number): bigint | Bytes {
  switch (wireType) {
    case WireType.Varint:
      return reader.varint();
    case WireType.Bit64:
      return reader.fixed64();
    case WireType.LengthDelimited:
      return reader.take(Number(reader.varint()));
    case WireType.Bit32:
      return reader.take(4);
    case WireType.StartGroup:
      skipGroup(reader, number, depth + 1);
      return 0n;
    case WireType.EndGroup:
      return 0n;
    default:
      throw new Error('The wire type is unknown');
  }
}

function readField(reader: Reader, depth: number): WireField {
  const tag = Number(reader.varint());
  check(tag >= 8 && tag <= MAX_UINT32, 'A field number is out of range');
  const [number, wireType] = [tag >>> 3, tag & 7];
  return { number, wireType, value: readValue(reader, number, wireType, depth) };
}

/** No message has a group, but an unknown field may be one. */
function skipGroup(reader: Reader, number: number, depth: number): void {
  check(depth <= MAX_DEPTH, 'Groups are nested too deeply');
  for (;;) {
    const field = readField(reader, depth);
    if (field.wireType === WireType.EndGroup) return check(field.number === number, 'Another group ends');
    check(depth < MAX_DEPTH, 'A field is nested too deeply');
  }
}

/** `depth` is the number of messages around this one. They count towards the limit on nesting. */
export function readFields(bytes: Bytes, depth = 0): WireField[] {
  const reader = new Reader(bytes);
  const fields: WireField[] = [];
  while (reader.remaining > 0) {
    const field = readField(reader, depth);
    check(field.wireType !== WireType.EndGroup, 'A group ends that did not begin');
    fields.push(field);
  }
  return fields;
}
