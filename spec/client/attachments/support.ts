import { createHash } from 'node:crypto';
import { buffer } from 'node:stream/consumers';

export const KIB = 1024;
export const MIB = 1024 * KIB;
/** What a part of a file of up to 16 MiB holds. */
export const PART = 256 * KIB - 16;
export const [UPLOAD, DOWNLOAD] = ['attachments/upload', 'attachments/download'];

export const noise = (size: number, seed = '') => createHash('shake128', { outputLength: size }).update(seed).digest();
export const fileOf = (size: number, name = 'photo.jpg') => new File([noise(size, name)], name, { type: 'image/jpeg' });
export const withFile = (size: number, clientMessageId = 'file') => ({ clientMessageId, attachments: [fileOf(size)] });

export const read = async (client, attachment, options?): Promise<Buffer> =>
  buffer(await client.attachments.download(attachment, options));

export const isWhole = async (client, attachment) =>
  (await read(client, attachment)).equals(noise(attachment.size, attachment.name));

/** The index of the part that a request uploads or downloads. */
export const indexOf = ({ headers, body }: any): number =>
  (headers['sealstream-fields'] ? JSON.parse(headers['sealstream-fields']) : body).index;
