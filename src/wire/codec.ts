import * as t from 'io-ts';

/**
 * Checks a value from outside. No codec converts anything, so a value that passes is used as it is.
 * Shapes are declared as interfaces beside their codecs, which keeps io-ts out of public signatures.
 */
export type Codec<T> = Pick<t.Decoder<unknown, T>, 'decode'> & { readonly is: t.Is<T> };

export function checked<T>(name: string, is: (value: unknown) => boolean): t.Type<T> {
  const guard = is as t.Is<T>;
  return new t.Type(
    name,
    guard,
    (value, path) => (guard(value) ? t.success(value) : t.failure(value, path)),
    t.identity,
  );
}

export function integer(min: number, max = Number.MAX_SAFE_INTEGER): t.Type<number> {
  return checked('integer', (n) => typeof n === 'number' && Number.isInteger(n) && n >= min && n <= max);
}

export function text(minLength: number, maxLength: number, pattern?: RegExp): t.Type<string> {
  return checked(
    'text',
    (s) => typeof s === 'string' && s.length >= minLength && s.length <= maxLength && (pattern?.test(s) ?? true),
  );
}

/** The length is checked first, so a huge list costs nothing. */
export function list<T>(item: t.Type<T>, min: number, max: number): t.Type<readonly T[]> {
  const items = t.readonlyArray(item);
  const fits = (value: unknown): boolean => Array.isArray(value) && value.length >= min && value.length <= max;
  return new t.Type(
    'list',
    (value): value is readonly T[] => fits(value) && items.is(value),
    (value, path) => (fits(value) ? items.validate(value, path) : t.failure(value, path)),
    t.identity,
  );
}

/** An object with required and optional fields. Unknown fields are ignored. */
export function shape<R extends t.Props, O extends t.Props>(
  required: R,
  optional: O,
): t.Type<t.TypeOf<t.TypeC<R>> & t.TypeOf<t.PartialC<O>>> {
  return t.intersection([t.type(required), t.partial(optional)]);
}

/** Base64 of up to `maxBytes` bytes. */
export function base64(maxBytes: number): t.Type<string> {
  return text(1, Math.ceil(maxBytes / 3) * 4, /^[A-Za-z0-9+/]+={0,2}$/);
}

/** The latest time that a `Date` can hold. */
export const MAX_TIMESTAMP = 8.64e15;
/** Epoch milliseconds. */
export const timestamp = integer(0, MAX_TIMESTAMP);

/** Names the first field of `value` that `codec` refuses. It never shows the value, which may be a secret. */
export function refusedField(codec: Codec<unknown>, value: unknown): string {
  const result = codec.decode(value);
  const path = 'left' in result ? (result.left[0]?.context ?? []) : [];
  const isBranch = (parent?: t.ContextEntry): boolean =>
    parent?.type instanceof t.IntersectionType || parent?.type instanceof t.UnionType;
  const keys = path.filter((_, depth) => depth > 0 && !isBranch(path[depth - 1])).map(({ key }) => key);
  return keys.join('.') || 'body';
}

/** Gives undefined for text that is not JSON. The parser's own error quotes its input, so it is dropped. */
export function parseJson(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}
