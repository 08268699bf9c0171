export const MAX_BODY_BYTES = 128 * 1024;

export interface Line {
  /** From 1, as an editor counts. */
  readonly number: number;
  readonly text: string;
}

const [CR, LF] = [0x0d, 0x0a];

/** Windows PowerShell writes UTF-16, and says so with a byte-order mark. */
export function encodingOf([first, second]: Uint8Array): string {
  if (first === 0xff && second === 0xfe) return 'utf-16le';
  return first === 0xfe && second === 0xff ? 'utf-16be' : 'utf-8';
}

const tooLong = (number: number): Error => new Error(`Line ${number} is longer than a message, which holds 128 KiB`);
const notText = (number: number): Error =>
  new Error(`Line ${number} is not UTF-8 text. Convert it, or send the bytes as they are with "send --file"`);

function decode(bytes: Uint8Array, encoding: string, number: number): string {
  let text: string;
  try {
    // A decoder for each line drops the byte-order marks of files that were joined, too.
    text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw notText(number);
  }
  if (text.includes('\0')) throw notText(number);
  if (Buffer.byteLength(text) > MAX_BODY_BYTES) throw tooLong(number);
  return text;
}

/** Cuts at LF, CRLF or CR before decoding, so that bad bytes spoil their own line and none before it. */
function cutter(encoding: string): (bytes: Buffer) => { cut: Buffer[]; rest: Buffer } {
  const width = encoding === 'utf-8' ? 1 : 2;
  let previous = 0;
  return (bytes) => {
    const cut: Buffer[] = [];
    let start = 0;
    for (let at = 0; at + width <= bytes.length; at += width) {
      const unit = encoding === 'utf-16be' ? bytes.readUInt16BE(at) : bytes.readUIntLE(at, width);
      if (unit === CR || (unit === LF && previous !== CR)) cut.push(bytes.subarray(start, at));
      if (unit === CR || unit === LF) start = at + width;
      previous = unit;
    }
    return { cut, rest: bytes.subarray(start) };
  };
}

/** The lines that are not blank, in the groups in which they arrive. All before a bad line are given, then it throws. */
export async function* linesOf(input: AsyncIterable<Uint8Array>): AsyncGenerator<readonly Line[]> {
  let rest: Buffer = Buffer.alloc(0);
  let number = 0;
  let encoding: string | undefined;
  let cutLines: ReturnType<typeof cutter> | undefined;

  function* group(pieces: readonly Buffer[]): Generator<readonly Line[]> {
    const lines: Line[] = [];
    try {
      for (const piece of pieces) {
        const text = decode(piece, encoding ?? 'utf-8', ++number);
        if (text.trim() !== '') lines.push({ number, text });
      }
    } finally {
      if (lines.length > 0) yield lines;
    }
  }

  for await (const chunk of input) {
    rest = Buffer.concat([rest, chunk]);
    const mayBeHalfAMark = encoding === undefined && rest.length < 2 && rest[0] !== LF;
    if (mayBeHalfAMark) continue;
    const pieces = (cutLines ??= cutter((encoding ??= encodingOf(rest))))(rest);
    rest = pieces.rest;
    yield* group(pieces.cut);
    // UTF-16 takes at most twice the bytes of UTF-8, and its mark.
    if (rest.length > 2 * MAX_BODY_BYTES + 2) throw tooLong(number + 1);
  }
  yield* group([rest]);
}
