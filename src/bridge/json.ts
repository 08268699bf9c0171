import { type FileSource, isFileSource } from '../core/blobs.js';

// Ports carry JSON too. A structured clone of a Uint8Array takes its whole buffer along, and Node's pooled buffers
// hold other things, keys among them.

const BYTES = '$bytes';
export const BLOB = '$blob';
const BYTES_PER_CHUNK = 8192;

/** By its tag, since bytes from another realm fail `instanceof`. */
export function isBytes(value: unknown): value is Uint8Array {
  return ArrayBuffer.isView(value) && (value as Uint8Array)[Symbol.toStringTag] === 'Uint8Array';
}

function toBase64(bytes: Uint8Array): string {
  let binary = '';
  for (let start = 0; start < bytes.length; start += BYTES_PER_CHUNK) {
    binary += Reflect.apply(String.fromCharCode, null, bytes.subarray(start, start + BYTES_PER_CHUNK)) as string;
  }
  return btoa(binary);
}

function fromBase64(base64: string): Uint8Array {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return bytes;
}

/** A frame as it travels. A `value` that is bytes, a chunk of a file, goes beside the JSON, since base64 is slow. */
export type Encoded = string | { readonly json: string; readonly value: Uint8Array };

/**
 * JSON in which bytes stay bytes. It ignores `toJSON`, which would turn a Buffer into a list and a Date into text. A
 * Blob is added to `blobs`, and only its place there is written.
 */
export function encodeAsText(frame: object, blobs: FileSource[] = []): string {
  return JSON.stringify(frame, function (this: Record<string, unknown>, key) {
    const value = this[key];
    if (isFileSource(value))
      return { [BLOB]: blobs.push(value) - 1, size: value.size, type: value.type, name: value.name };
    return isBytes(value) ? { [BYTES]: toBase64(value) } : value;
  });
}

export function encode(frame: { readonly type: string; readonly value?: unknown }): Encoded {
  const { value } = frame;
  if (!isBytes(value)) return encodeAsText(frame);
  const fillsItsBuffer = value.length === value.buffer.byteLength;
  return { json: encodeAsText({ ...frame, value: undefined }), value: fillsItsBuffer ? value : new Uint8Array(value) };
}

/** Gives undefined for what {@link encode} cannot have written. */
export function decode(encoded: unknown): unknown {
  if (typeof encoded !== 'string') {
    const { json, value } = Object(encoded) as Record<string, unknown>;
    return typeof json === 'string' && isBytes(value) ? { ...(decode(json) as object), value } : undefined;
  }
  try {
    return JSON.parse(encoded, (_, value: Record<string, unknown> | null): unknown => {
      const base64 = value?.[BYTES];
      return typeof base64 === 'string' ? fromBase64(base64) : value;
    });
  } catch {
    return undefined;
  }
}
