import { type Bytes, viewOf } from '../../../core/bytes.js';
import { concat, piecesOf, zeros } from '../primitives.js';
import { evaluate, interpolate } from './polynomials.js';
import type { Decoder, Encoder } from './record.js';

// A Reed-Solomon code: data of n chunks is sent as an endless series of chunks, of which any n restore it. A chunk is
// 16 words. Each word position has its own polynomial, and chunk i holds their values at i. The first n are the data.

export const CHUNK_BYTES = 32;
export const MAX_CHUNK_NUMBER = 0xffff;
const CHUNK_WORDS = 16;
const POINT_BYTES = 4;

export interface Chunk {
  readonly number: number;
  readonly data: Bytes;
}

const range = (length: number): number[] => Array.from({ length }, (_, i) => i);
const wordAt = (bytes: Bytes, position: number): number => viewOf(bytes).getUint16(2 * position);

function wordsOf(bytes: Bytes): number[] {
  const view = viewOf(bytes);
  return range(bytes.length / 2).map((position) => view.getUint16(2 * position));
}

function bytesOf(words: readonly number[]): Bytes {
  const bytes = zeros(2 * words.length);
  const view = viewOf(bytes);
  words.forEach((word, position) => view.setUint16(2 * position, word));
  return bytes;
}

const chunkAt = (polynomials: readonly number[][], number: number): Bytes =>
  bytesOf(polynomials.map((polynomial) => evaluate(polynomial, number)));

export function newEncoder(data: Bytes): Encoder {
  const chunks = piecesOf(data, CHUNK_BYTES);
  const columns = range(CHUNK_WORDS).map((position) => bytesOf(chunks.map((chunk) => wordAt(chunk, position))));
  return { next: 0, data: columns, polynomials: [] };
}

export function nextChunk(encoder: Encoder): { encoder: Encoder; chunk: Chunk } {
  const number = encoder.next & MAX_CHUNK_NUMBER;
  const next = encoder.next + 1;
  const dataChunks = (encoder.data[0]?.length ?? 0) / 2;
  if (number < dataChunks) {
    const data = bytesOf(encoder.data.map((column) => wordAt(column, number)));
    return { encoder: { ...encoder, next }, chunk: { number, data } };
  }
  const polynomials =
    dataChunks > 0 ? interpolate(range(dataChunks), encoder.data.map(wordsOf)).map(bytesOf) : encoder.polynomials;
  return {
    encoder: { next, data: [], polynomials },
    chunk: { number, data: chunkAt(polynomials.map(wordsOf), number) },
  };
}

export function newDecoder(length: number): Decoder {
  return { words: length / 2, chunkWords: CHUNK_WORDS, points: range(CHUNK_WORDS).map(() => zeros(0)) };
}

const numbersIn = ({ points: [first = zeros(0)] }: Decoder): number[] => wordsOf(first).filter((_, i) => i % 2 === 0);

/** Chunks are kept in the order of their numbers. Of two with one number, the later stays. */
export function addChunk(decoder: Decoder, { number, data }: Chunk): Decoder {
  const numbers = numbersIn(decoder);
  const at = POINT_BYTES * numbers.filter((other) => other < number).length;
  const rest = numbers.includes(number) ? at + POINT_BYTES : at;
  const points = decoder.points.map((column, position) =>
    concat(column.subarray(0, at), bytesOf([number, wordAt(data, position)]), column.subarray(rest)),
  );
  return { ...decoder, points };
}

/** The data, once there are enough chunks. */
export function decoded(decoder: Decoder): Bytes | undefined {
  const numbers = numbersIn(decoder);
  const dataChunks = decoder.words / CHUNK_WORDS;
  if (numbers.length < dataChunks) return undefined;
  const values = decoder.points.map((column) => wordsOf(column).filter((_, i) => i % 2 === 1));
  const polynomials = interpolate(numbers, values);
  return concat(...range(dataChunks).map((number) => chunkAt(polynomials, number)));
}
