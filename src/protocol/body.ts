import { type Bytes, fromUtf8, toUtf8, viewOf } from '../core/bytes.js';
import type { Content } from './content.js';

export interface EncodedBody {
  readonly encoding: Content<'message'>['encoding'];
  readonly bytes: Bytes;
}

/**
 * Always gives bytes of its own. A body must arrive exactly as it was sent, and no text encoder keeps half a surrogate
 * pair, so such text goes as its raw code units.
 */
export function encodeBody(body: string | Uint8Array): EncodedBody {
  if (typeof body !== 'string') return { encoding: 'bytes', bytes: new Uint8Array(body) };
  if (!/\p{Cs}/u.test(body)) return { encoding: 'utf8', bytes: toUtf8(body) };
  const units = new DataView(new ArrayBuffer(2 * body.length));
  for (let at = 0; at < body.length; at++) units.setUint16(2 * at, body.charCodeAt(at), true);
  return { encoding: 'utf16le', bytes: new Uint8Array(units.buffer) };
}

export function decodeBody({ encoding, bytes }: EncodedBody): string | Uint8Array {
  if (encoding === 'bytes') return new Uint8Array(bytes);
  if (encoding === 'utf8') return fromUtf8(bytes);
  const units = viewOf(bytes);
  return Array.from({ length: bytes.length >> 1 }, (_, at) => String.fromCharCode(units.getUint16(2 * at, true))).join(
    '',
  );
}
