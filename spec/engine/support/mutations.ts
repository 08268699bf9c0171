import type { Bytes } from '../../../src/core/bytes.js';
import { concat } from '../../../src/engine/portable/primitives.js';
import { readFields, type WireField } from '../../../src/engine/portable/protobuf-wire.js';
import { unlessRefused } from '../../../src/engine/portable/refusal.js';
import type { Chance } from './chance.js';

const EDGE_BYTES = [0, 1, 2, 3, 4, 5, 8, 0x11, 0x22, 0x23, 0x33, 0x34, 0x44, 0x54, 0x7f, 0x80, 0xc0, 0xff];
const EDGE_NUMBERS = [0n, 1n, 2n, 3n, 7n, 8n, 127n, 128n, ...[16n, 31n, 32n, 53n, 63n, 64n].flatMap(aroundPowerOfTwo)];

function aroundPowerOfTwo(exponent: bigint): bigint[] {
  return [-1n, 0n, 1n].map((offset) => (1n << exponent) + offset);
}

/** With `padding`, longer than it need be. */
export function varint(value: bigint | number, padding = 0): Bytes {
  const groups: number[] = [];
  for (let rest = BigInt(value); rest > 0n || groups.length === 0; rest >>= 7n) groups.push(Number(rest & 0x7fn));
  groups.push(...new Array<number>(padding).fill(0));
  return Uint8Array.from(groups, (group, i) => (i < groups.length - 1 ? group | 0x80 : group));
}

const tagOf = (number: number, wireType: number, padding = 0): Bytes => varint(number * 8 + wireType, padding);

export const nestedGroups = (depth: number, inside: Bytes = new Uint8Array(), number = 20): Bytes =>
  concat(...Array(depth).fill(tagOf(number, 3)), inside, ...Array(depth).fill(tagOf(number, 4)));

function writeField({ number, wireType, value }: WireField, tagPadding = 0, padding = 0): Bytes {
  const tag = tagOf(number, wireType, tagPadding);
  if (typeof value !== 'bigint')
    return concat(tag, wireType === 2 ? varint(value.length, padding) : new Uint8Array(), value);
  if (wireType === 1) return concat(tag, new Uint8Array(BigUint64Array.of(value).buffer));
  return concat(tag, varint(value, padding));
}

function changeBytes(bytes: Bytes, chance: Chance): Bytes {
  const at = chance.pick([0, Math.max(bytes.length - 1, 0), ...[8, Infinity, Infinity].map(somewhereBefore)]);
  const replace = (count: number, by: ArrayLike<number>): Bytes =>
    concat(bytes.subarray(0, at), Uint8Array.from(by), bytes.subarray(at + count));
  return chance.pick([
    () => replace(1, [(bytes[at] ?? 0) ^ (1 << chance.below(8))]),
    () => replace(1, [chance.pick(EDGE_BYTES)]),
    () => replace(1, varint(chance.pick(EDGE_NUMBERS), chance.pick([0, 0, 1, 9]))),
    () => replace(1, varint(bytes[at] ?? 0, chance.below(11))),
    () => replace(0, chance.bytes(1 + chance.below(4))),
    () => replace(1 + chance.below(4), []),
    () => bytes.subarray(0, at),
    () => concat(bytes, chance.bytes(1 + chance.below(3))),
  ])();

  function somewhereBefore(limit: number): number {
    return chance.below(Math.min(bytes.length, limit));
  }
}

function newField(chance: Chance): Bytes {
  const number = chance.below(20) === 0 ? chance.pick([0, 2 ** 29 - 1, 2 ** 29]) : 1 + chance.below(17);
  return chance.pick([
    () => writeField({ number, wireType: 0, value: chance.pick(EDGE_NUMBERS) }),
    () => writeField({ number, wireType: 1, value: chance.pick(EDGE_NUMBERS) }),
    () => writeField({ number, wireType: 2, value: chance.bytes(chance.pick([0, 0, 1, 16, 32, 33])) }),
    () => writeField({ number, wireType: 5, value: chance.bytes(4) }),
    () => tagOf(number, chance.below(8)),
    () =>
      nestedGroups(chance.pick([1, 1, 2, 98, 99, 100, 101]), chance.below(2) ? newField(chance) : undefined, number),
  ])();
}

function changeFields(fields: readonly WireField[], chance: Chance): Bytes {
  const at = chance.below(fields.length);
  const field = fields[at]!;
  const { value } = field;
  const changed = (): Bytes =>
    writeField({ ...field, value: typeof value === 'bigint' ? chance.pick(EDGE_NUMBERS) : mutate(value, chance) });
  const replacement = chance.pick([
    changed,
    changed,
    changed,
    () => new Uint8Array(),
    () => concat(writeField(field), changed()),
    () => concat(changed(), writeField(field)),
    () => concat(writeField(field), newField(chance)),
    () => writeField({ ...field, number: 1 + chance.below(16) }),
    () => writeField(field, chance.pick([0, chance.below(11)]), chance.below(11)),
  ])();
  return concat(...fields.map((other, i) => (i === at ? replacement : writeField(other))));
}

/** One change: mostly to a field, at any depth, if the bytes are protobuf with or without a frame around it. */
export function mutate(bytes: Bytes, chance: Chance): Bytes {
  const frames = [
    [0, 0],
    [1, 0],
    [1, 1],
    [1, 8],
    [1, 64],
  ] as const;
  for (const [head, tail] of chance.below(4) === 0 ? [] : frames) {
    const end = Math.max(bytes.length - tail, 0);
    const fields = unlessRefused(() => readFields(bytes.subarray(head, end)));
    if (fields?.length) return concat(bytes.subarray(0, head), changeFields(fields, chance), bytes.subarray(end));
  }
  return changeBytes(bytes, chance);
}
