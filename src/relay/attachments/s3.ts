import { S3mini } from 's3mini';
import { SECOND_MS } from '../../core/durations.js';
import type { S3Bucket } from '../server/options.js';
import type { PartStorage } from './port.js';

/** Shorter than a client's deadline, so that the client is told what went wrong. */
const DEADLINE_MS = 25 * SECOND_MS;

/** `fetch` names a body's length itself. A second header fails the request once the app has loaded a later undici. */
const fetchWithoutLength: typeof fetch = (url, init) => {
  const headers = new Headers(init?.headers);
  headers.delete('content-length');
  return fetch(url, { ...init, headers });
};

export function openBucket({ url, region = 'us-east-1', accessKeyId, secretAccessKey }: S3Bucket): S3mini {
  const options = { fetch: fetchWithoutLength, requestAbortTimeout: DEADLINE_MS };
  return new S3mini({ endpoint: url, region, accessKeyId, secretAccessKey, ...options });
}

/** An object for each part, under the key `<id>/<index>`. */
export function s3Storage(options: S3Bucket): PartStorage {
  const bucket = openBucket(options);
  const keysOf = async (id: string): Promise<string[]> =>
    ((await bucket.listObjects('/', `${id}/`)) ?? []).map(({ Key }) => Key);

  return {
    async put(id, index, bytes) {
      await (await bucket.putObject(`${id}/${index}`, bytes)).arrayBuffer();
    },
    async get(id, index) {
      const content = await bucket.getObjectArrayBuffer(`${id}/${index}`);
      return content ? new Uint8Array(content) : undefined;
    },
    list: async (id) => (await keysOf(id)).map((key) => Number(key.slice(id.length + 1))),
    async remove(id) {
      if ((await bucket.deleteObjects(await keysOf(id))).includes(false))
        throw new Error('The bucket refused to delete a part');
    },
  };
}
