import * as base64 from '@exodus/bytes/base64.js';

export type Bytes = Uint8Array<ArrayBuffer>;

export const toBase64: (bytes: Uint8Array) => string = base64.toBase64;
export const toBase64Url: (bytes: Uint8Array) => string = base64.toBase64url;

/** Text that is not base64 gives no bytes, which every parser of keys and messages then refuses. */
export function fromBase64(text: string): Bytes {
  try {
    return base64.fromBase64(text);
  } catch {
    return new Uint8Array();
  }
}

const encoder = new TextEncoder();
// A byte order mark at the start of a message is part of the message.
const decoder = new TextDecoder('utf-8', { ignoreBOM: true });

export const toUtf8 = (text: string): Bytes => encoder.encode(text);
export const fromUtf8 = (bytes: Uint8Array): string => decoder.decode(bytes);

export const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
