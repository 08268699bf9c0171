import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { folderStorage } from '../attachments/folder.js';
import type { PartStorage } from '../attachments/port.js';
import { isPostgres, type ServerOptions } from './options.js';

interface Opened {
  readonly parts?: PartStorage;
  readonly close?: () => Promise<void>;
}

/** The storage for attachments that the options name, or else the default for the database. */
export async function openPartStorage({ attachments, database }: ServerOptions): Promise<Opened> {
  if (attachments?.s3) return { parts: (await import('../attachments/s3.js')).s3Storage(attachments.s3) };
  if (attachments?.directory) return { parts: folderStorage(resolve(attachments.directory)) };
  // Other nodes could not serve what lies on this one's disk.
  if (isPostgres(database)) return {};
  if (database !== ':memory:') return { parts: folderStorage(resolve(`${database}-attachments`)) };
  const temporary = join(tmpdir(), `sealstream-attachments-${randomUUID()}`);
  return { parts: folderStorage(temporary), close: () => rm(temporary, { recursive: true, force: true }) };
}
