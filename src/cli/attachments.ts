import { randomUUID } from 'node:crypto';
import { openAsBlob } from 'node:fs';
import { access, constants, mkdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import mime from 'mime';
import { syncFolder } from '../disk/files.js';
import { type Attachment, type Messenger, SealstreamError } from '../entries/index.js';
import { fileNamesFor } from './file-names.js';
import { unreadable } from './text-input.js';

/** An attachment once it was tried. It has a `path`, or else the code of an `error` that no retry would mend. */
export type Saved = Attachment & { readonly path?: string; readonly error?: string };

const LOST_FOR_GOOD = ['ATTACHMENT_EXPIRED', 'ATTACHMENT_INVALID'];

export async function openAttachment(path: string): Promise<File> {
  try {
    await access(path, constants.R_OK);
    const stats = await stat(path);
    if (!stats.isFile()) throw new Error('it is not a regular file');
    if (stats.size === 0) throw new Error('it is empty');
    const blob = await openAsBlob(path);
    // Node counts a Blob's bytes in 32 bits.
    if (blob.size !== stats.size) throw new Error('it is too large, or is still being written');
    return new File([blob], basename(path), { type: mime.getType(path) ?? '' });
  } catch (cause) {
    throw unreadable('--attach', path, cause);
  }
}

export async function prepareFolder(folder: string): Promise<void> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await access(folder, constants.W_OK);
  await syncFolder(dirname(resolve(folder)));
}

/** An empty file takes the name first, since a rename would replace whatever has it. */
async function giveName(unfinished: string, wanted: string | undefined): Promise<string> {
  for (const names = fileNamesFor(wanted); ;) {
    const path = join(dirname(unfinished), names.next().value);
    try {
      await writeFile(path, '', { flag: 'wx', mode: 0o600 });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EEXIST') continue;
      throw error;
    }
    await rename(unfinished, path);
    return path;
  }
}

/** Resolves once a message's files are on disk. They get their names only when all are there, so a retry doubles none. */
export async function saveAttachments(
  client: Messenger,
  attachments: readonly Attachment[],
  folder: string,
  signal: AbortSignal,
): Promise<Saved[]> {
  const files = attachments.map((attachment) => ({ attachment, unfinished: resolve(folder, `.${randomUUID()}.part`) }));
  const errors = new Map<string, string>();
  const saved: Saved[] = [];
  try {
    await prepareFolder(folder);
    for (const { attachment, unfinished } of files) {
      try {
        await writeFile(unfinished, await client.attachments.download(attachment, { signal }), {
          flag: 'wx',
          mode: 0o600,
          flush: true,
        });
      } catch (error) {
        if (!(error instanceof SealstreamError && LOST_FOR_GOOD.includes(error.code))) throw error;
        errors.set(unfinished, error.code);
      }
    }
    for (const { attachment, unfinished } of files) {
      const { id, size, contentType, name } = attachment;
      const error = errors.get(unfinished);
      saved.push({ id, size, contentType, name, ...(error ? { error } : { path: await giveName(unfinished, name) }) });
    }
    await syncFolder(folder);
    return saved;
  } finally {
    await Promise.all(files.map(({ unfinished }) => rm(unfinished, { force: true })));
  }
}
