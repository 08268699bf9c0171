// Ports carry JSON too. A structured clone of a Uint8Array takes its whole buffer along, and Node's pooled buffers
// hold other things, keys among them.

const BYTES = '$bytes';
const BYTES_PER_CHUNK = 8192;

/** By its tag, since bytes from another realm fail `instanceof`. */
export function isBytes(value: unknown): value is Uint8Array {
  return ArrayBuffer.isView(value) && (value as Uint8Array)[Symbol.toStringTag] === 'Uint8Array';
}

function toBase64(bytes: Uint8Array): string {
  let binary = '';
  for (let start = 0; start < bytes.length; start += BYTES_PER_CHUNK) {
    binary += String.fromCharCode(...bytes.subarray(start, start + BYTES_PER_CHUNK));
  }
  return btoa(binary);
}

function fromBase64(base64: string): Uint8Array {
  const binary = atob(base64);
  return new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
}

/** JSON in which bytes stay bytes. It ignores `toJSON`, which would turn a Buffer into a list and a Date into text. */
export function encode(frame: object): string {
  return JSON.stringify(frame, function (this: Record<string, unknown>, key) {
    const value = this[key];
    return isBytes(value) ? { [BYTES]: toBase64(value) } : value;
  });
}

/** Gives undefined for what {@link encode} cannot have written. */
export function decode(text: unknown): unknown {
  if (typeof text !== 'string') return undefined;
  try {
    return JSON.parse(text, (_, value: Record<string, unknown> | null) => {
      const base64 = value?.[BYTES];
      return typeof base64 === 'string' ? fromBase64(base64) : value;
    });
  } catch {
    return undefined;
  }
}
