export type Bytes = Uint8Array<ArrayBuffer>;

/** A view, not a copy. */
export function asBuffer(bytes: Uint8Array): Buffer<ArrayBuffer> {
  return Buffer.from(bytes.buffer as ArrayBuffer, bytes.byteOffset, bytes.byteLength);
}

export function toBase64(bytes: Uint8Array): string {
  return asBuffer(bytes).toString('base64');
}

export function fromBase64(text: string): Buffer<ArrayBuffer> {
  return Buffer.from(text, 'base64');
}
