import * as t from 'io-ts';
import type { Bytes } from '../core/bytes.js';
import { checked, type Codec, integer, list, text } from './codec.js';

/** It passes a proxy that takes bodies of 1 MiB. */
export const MAX_PART_BYTES = 1020 * 1024;
/** For a file of up to `SMALL_FILE_BYTES`. Such a part meets its deadline on a link of 10 KB/s. */
const SMALL_PART_BYTES = 256 * 1024;
const SMALL_FILE_BYTES = 16 * 1024 * 1024;
const TAG_BYTES = 16;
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

/** How a padded file is cut up. The parts with its content are numbered from 0, and the last part lists their hashes. */
export interface Layout {
  readonly paddedSize: number;
  /** What a full part holds once it is decrypted. */
  readonly contentBytes: number;
  /** The index of the list of hashes, and so the number of parts with content. */
  readonly lastPart: number;
  /** The size of an encrypted part, or 0 if the file has no such part. */
  partBytes(index: number): number;
  /** Where a part starts, if all lie one after another. */
  offsetOf(index: number): number;
}

export function layoutOf(paddedSize: number): Layout {
  const contentBytes = (paddedSize > SMALL_FILE_BYTES ? MAX_PART_BYTES : SMALL_PART_BYTES) - TAG_BYTES;
  const lastPart = Math.ceil(paddedSize / contentBytes);
  const offsetOf = (index: number): number => Math.min(index * contentBytes, paddedSize) + index * TAG_BYTES;
  function partBytes(index: number): number {
    if (index < lastPart) return offsetOf(index + 1) - offsetOf(index);
    return index === lastPart ? lastPart * HASH_BYTES + TAG_BYTES : 0;
  }
  return { paddedSize, contentBytes, lastPart, partBytes, offsetOf };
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
export const partIndexes = list(index, 0, Math.ceil(MAX_FILE_BYTES / (MAX_PART_BYTES - TAG_BYTES)) + 1);
export const fileLimit = integer(1);
