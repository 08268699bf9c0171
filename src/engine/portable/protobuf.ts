import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import type { Bytes } from '../../core/bytes.js';
import { concat, zeros } from './primitives.js';
import { readFields, type WireField } from './protobuf-wire.js';
import { check } from './refusal.js';

// Messages are declared as tables of fields, from which their types, parsers and writers follow.

interface Type<T> {
  readonly wireType: WireType;
  /** A message that occurs twice is merged. Of any other type, the last value counts. */
  readonly merges?: boolean;
  read(value: bigint | Bytes, depth: number): T;
  write(writer: BinaryWriter, value: T): void;
}

interface Scalar<T> extends Type<T> {
  readonly zero: T;
}

interface Field<T> {
  read(message: readonly WireField[], depth: number): T;
  write(writer: BinaryWriter, value: T): void;
}

export interface Message<T> extends Type<T> {
  decode(bytes: Bytes): T;
  encode(value: T): Bytes;
}

export type ValueOf<Declared> = Declared extends { read(...input: never): infer T } ? T : never;

type Fields = Record<string, Field<unknown>>;
type OptionalIn<F extends Fields> = { [K in keyof F]: undefined extends ValueOf<F[K]> ? K : never }[keyof F];
type Shape<F extends Fields> = { readonly [K in Exclude<keyof F, OptionalIn<F>>]: ValueOf<F[K]> } & {
  readonly [K in OptionalIn<F>]?: ValueOf<F[K]>;
};

export const uint32: Scalar<number> = {
  wireType: WireType.Varint,
  zero: 0,
  read: (value) => Number(BigInt.asUintN(32, value as bigint)),
  write: (writer, value) => writer.uint32(value),
};
export const int32: Scalar<number> = { ...uint32, write: (writer, value) => writer.int32(value | 0) };
export const uint64: Scalar<number> = { ...uint32, read: Number, write: (writer, value) => writer.uint64(value) };
export const fixed64: Scalar<number> = {
  ...uint64,
  wireType: WireType.Bit64,
  write: (writer, value) => writer.fixed64(value),
};
export const bytes: Scalar<Bytes> = {
  wireType: WireType.LengthDelimited,
  zero: zeros(0),
  read: (value) => value as Bytes,
  write: (writer, value) => writer.bytes(value),
};

const strictUtf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });
export const text: Type<string> = {
  wireType: WireType.LengthDelimited,
  read: (value) => strictUtf8.decode(value as Bytes),
  write: (writer, value) => writer.string(value),
};

export function repeated<T>(number: number, type: Type<T>): Field<readonly T[]> {
  return {
    read: (message, depth) =>
      message
        .filter((field) => field.number === number)
        .map((field) => {
          check(field.wireType === type.wireType, 'A field has the wrong wire type');
          return type.read(field.value, depth + 1);
        }),
    write: (writer, values) => values.forEach((value) => type.write(writer.tag(number, type.wireType), value)),
  };
}

/** Written whenever it is set, even to zero. */
export function optional<T>(number: number, type: Type<T>): Field<T | undefined> {
  const [all, allBytes] = [repeated(number, type), repeated(number, bytes)];
  return {
    read(message, depth) {
      const values = all.read(message, depth);
      if (!type.merges || values.length < 2) return values.at(-1);
      return type.read(allBytes.read(message, depth).reduce(join), depth + 1);
    },
    write: (writer, value) => all.write(writer, value === undefined ? [] : [value]),
  };
}

const join = (a: Bytes, b: Bytes): Bytes => concat(a, b);

export function required<T>(number: number, type: Type<T>): Field<T> {
  const field = optional(number, type);
  return {
    ...field,
    read(message, depth) {
      const value = field.read(message, depth);
      check(value !== undefined, 'A required field is missing');
      return value;
    },
  };
}

/** Left out when it is zero or empty, and read as that when it is absent. */
export function defaulted<T extends number | Bytes>(number: number, type: Scalar<T>): Field<T> {
  const field = optional(number, type);
  return {
    read: (message, depth) => field.read(message, depth) ?? type.zero,
    write: (writer, value) =>
      field.write(writer, (typeof value === 'number' ? value : value.length) ? value : undefined),
  };
}

/** Bytes that count as absent when they are empty. */
export function nonEmpty<T>(number: number, type: Type<T>): Field<T | undefined> {
  const read: Type<T | undefined>['read'] = (value, depth) =>
    (value as Bytes).length > 0 ? type.read(value, depth) : undefined;
  return optional<T | undefined>(number, { ...type, read });
}

/** Of several fields, the one that comes last. Its name is given as `kind`. */
export function oneOf<F extends Record<string, readonly [number, Type<unknown>]>>(
  choices: F,
): Field<{ [K in keyof F]: { readonly kind: K; readonly value: ValueOf<F[K][1]> } }[keyof F]> {
  const fields = Object.entries(choices).map(([kind, [number, type]]) => ({ kind, number, ...optional(number, type) }));
  return {
    read(message, depth) {
      const values = fields.map((field) => field.read(message, depth));
      const last = message.findLast(({ number }) => fields.some((field) => field.number === number));
      const chosen = fields.findIndex((field) => field.number === last?.number);
      check(chosen >= 0, 'None of the alternatives is set');
      return { kind: fields[chosen]?.kind, value: values[chosen] } as never;
    },
    write: (writer, { kind, value }) => fields.find((field) => field.kind === kind)?.write(writer, value),
  };
}

/** Fields are written in the order of the table. Unknown ones are skipped. */
export function message<F extends Fields>(fields: F): Message<Shape<F>> {
  const entries = Object.entries(fields);
  const writeFields = (writer: BinaryWriter, value: Record<string, unknown>): BinaryWriter => {
    for (const [name, field] of entries) field.write(writer, value[name]);
    return writer;
  };
  const decode = (encoded: Bytes, depth: number): Shape<F> => {
    const found = readFields(encoded, depth);
    return Object.fromEntries(entries.map(([name, field]) => [name, field.read(found, depth)])) as Shape<F>;
  };
  return {
    wireType: WireType.LengthDelimited,
    merges: true,
    decode: (encoded) => decode(encoded, 0),
    encode: (value) => writeFields(new BinaryWriter(), value).finish(),
    read: (value, depth) => decode(value as Bytes, depth),
    write: (writer, value) => writeFields(writer.fork(), value).join(),
  };
}

/** A message that is stored as bytes in another. It is parsed only if it is used, and written only if it changed. */
export interface Embedded<T> {
  value(): T;
  bytes(): Bytes;
}

export function embed<T>(type: Message<T>, value: T): Embedded<T> {
  return { value: () => value, bytes: () => type.encode(value) };
}

export function embedded<T>(type: Message<T>): Type<Embedded<T>> {
  return {
    wireType: WireType.LengthDelimited,
    read(encoded) {
      let value: T | undefined;
      return { value: () => (value ??= type.decode(encoded as Bytes)), bytes: () => encoded as Bytes };
    },
    write: (writer, value) => writer.bytes(value.bytes()),
  };
}
