import { isFileSource } from '../../../core/blobs.js';
import { invalidArgument, SealstreamError } from '../../../core/errors.js';
import { type Pointer, pointer } from '../../../protocol/attachments.js';
import { MAX_ATTACHMENTS, MAX_CONTENT_TYPE_LENGTH, MAX_FILE_NAME_LENGTH } from '../../../protocol/limits.js';
import { MAX_FILE_BYTES } from '../../../wire/attachments.js';
import { integer, refusedField } from '../../../wire/codec.js';
import { check, checkFields, is } from '../../input.js';

export function checkAttachments(attachments: readonly unknown[], isEphemeral = false): void {
  if (isEphemeral) throw invalidArgument('An ephemeral message is never stored, so it cannot have attachments');
  if (attachments.length > MAX_ATTACHMENTS)
    throw invalidArgument(`A message has up to ${MAX_ATTACHMENTS} attachments, and this one has ${attachments.length}`);
  for (const [index, file] of attachments.entries()) {
    const name = `attachments[${index}]`;
    if (!isFileSource(file))
      throw invalidArgument(`\`${name}\` must be a Blob or a File. In Node, await fs.openAsBlob(path)`);
    if (file.size <= 0) throw invalidArgument(`\`${name}\` is empty`);
    check(`${name}.type`, file.type, is.text(0, MAX_CONTENT_TYPE_LENGTH));
    check(`${name}.name`, file.name ?? '', is.text(0, MAX_FILE_NAME_LENGTH));
    checkSizes([file], MAX_FILE_BYTES);
  }
}

export function checkSizes(files: readonly { readonly size: number }[], maxBytes: number): void {
  const size = files.find((file) => file.size > maxBytes)?.size;
  if (size)
    throw new SealstreamError('ATTACHMENT_TOO_LARGE', `An attachment has ${size} bytes, and the limit is ${maxBytes}`);
}

export function checkDownloadOptions(options: { signal?: unknown; offset?: number }, size: number): void {
  checkFields('download option', options, {
    signal: (value) => (value instanceof AbortSignal ? undefined : 'an AbortSignal'),
    offset: (value) =>
      integer(0, size).is(value) ? undefined : `a whole number from 0 to the attachment's size, ${size}`,
  });
}

export function readDownload(attachment: unknown, options: object): Pointer {
  if (typeof attachment !== 'object' || attachment === null)
    throw invalidArgument("Give download() one of a message's `attachments`");
  if (!pointer.is(attachment))
    throw new SealstreamError(
      'ATTACHMENT_INVALID',
      `The attachment has a missing or invalid ${refusedField(pointer, attachment)}. Keep all of its fields`,
    );
  checkDownloadOptions(options, attachment.size);
  return attachment;
}

/** The attachments that a peer's message names, with only the fields that we know, and whether any is left out. */
export function readPointers(given: unknown = []): { pointers: Pointer[]; isWhole: boolean } {
  const listed: unknown[] = Array.isArray(given) ? given : [given];
  const pointers = listed
    .slice(0, MAX_ATTACHMENTS)
    .filter((item) => pointer.is(item))
    .map(({ id, size, contentType, name, key, digest }) => ({
      id,
      size,
      contentType,
      ...(name && { name }),
      key,
      digest,
    }));
  return { pointers, isWhole: pointers.length === listed.length };
}
