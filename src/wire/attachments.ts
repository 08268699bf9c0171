import * as t from 'io-ts';
import type { Bytes } from '../core/bytes.js';
import { checked, type Codec, integer, list, text } from './codec.js';

/** Every part of a file's content but the last has this size. It passes a proxy that takes bodies of 1 MiB. */
export const PART_BYTES = 512 * 1024;
const TAG_BYTES = 16;
/** What a full part holds once it is decrypted. */
export const CONTENT_BYTES = PART_BYTES - TAG_BYTES;
export const HASH_BYTES = 32;
/** The most that an operator can allow. The hashes of such a file still fit in one part. */
export const MAX_FILE_BYTES = 4 * 1024 ** 3;
const MIN_PADDING_STEP = 1024;

export const BYTES_TYPE = 'application/octet-stream';
/** A request whose body is bytes has its other fields in this header, as JSON. An id stays out of URLs, and so of logs. */
export const FIELDS_HEADER = 'sealstream-fields';

/** Rounds up by at most a sixteenth, so that the Relay cannot tell a file by its size. */
export function paddedSize(size: number): number {
  const step = Math.max(MIN_PADDING_STEP, 2 ** (size.toString(2).length - 5));
  return Math.ceil(size / step) * step;
}

/** The parts of a file's content are numbered from 0. The part after them, the last, lists their hashes. */
export const lastPartOf = (padded: number): number => Math.ceil(padded / CONTENT_BYTES);

/** The size of an encrypted part, or undefined if the file has no such part. */
export function partBytes(padded: number, index: number): number | undefined {
  const last = lastPartOf(padded);
  if (index > last) return undefined;
  return TAG_BYTES + (index === last ? last * HASH_BYTES : Math.min(CONTENT_BYTES, padded - index * CONTENT_BYTES));
}

export interface FileRef {
  /** 32 hexadecimal digits, drawn by the sender. Whoever knows them may download the file. */
  readonly attachmentId: string;
}

export interface NewFile extends FileRef {
  /** The number and the sizes of the parts follow from it. */
  readonly paddedSize: number;
}

export interface PartRef extends FileRef {
  readonly index: number;
}

export interface Part extends PartRef {
  readonly bytes: Bytes;
}

export const attachmentId = text(32, 32, /^[0-9a-f]+$/);
const index = integer(0);

export const partContent = checked<Bytes>('bytes', (value) => ArrayBuffer.isView(value));
export const fileRef: Codec<FileRef> = t.type({ attachmentId });
export const newFile: Codec<NewFile> = t.type({ attachmentId, paddedSize: integer(1) });
export const partRef: Codec<PartRef> = t.type({ attachmentId, index });
export const part: Codec<Part> = t.type({ attachmentId, index, bytes: partContent });
export const partIndexes = list(index, 0, lastPartOf(MAX_FILE_BYTES) + 1);
export const fileLimit = integer(1);
