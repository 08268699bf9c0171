// Ports carry JSON too. A structured clone of a Uint8Array takes its whole buffer along, and Node's pooled buffers
// hold other things, keys among them.

const BYTES = '$bytes';
const BLOB = '$blob';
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

/** A frame as it travels. Blobs go beside the JSON, since a port hands one over without copying its content. */
export type Encoded = string | { readonly json: string; readonly blobs: readonly Blob[] };

/** JSON in which bytes stay bytes. It ignores `toJSON`, which would turn a Buffer into a list and a Date into text. */
export function encode(frame: object): Encoded {
  const blobs: Blob[] = [];
  const json = JSON.stringify(frame, function (this: Record<string, unknown>, key) {
    const value = this[key];
    if (value instanceof Blob) return { [BLOB]: blobs.push(value) - 1 };
    return isBytes(value) ? { [BYTES]: toBase64(value) } : value;
  });
  return blobs.length > 0 ? { json, blobs } : json;
}

/** Gives undefined for what {@link encode} cannot have written. */
export function decode(encoded: unknown): unknown {
  const { json, blobs } = (typeof encoded === 'string' ? { json: encoded, blobs: [] } : Object(encoded)) as {
    json?: unknown;
    blobs?: unknown;
  };
  if (typeof json !== 'string' || !Array.isArray(blobs)) return undefined;
  try {
    return JSON.parse(json, (_, value: Record<string, unknown> | null): unknown => {
      const [base64, index] = [value?.[BYTES], value?.[BLOB]];
      if (typeof index === 'number') return blobs[index];
      return typeof base64 === 'string' ? fromBase64(base64) : value;
    });
  } catch {
    return undefined;
  }
}
