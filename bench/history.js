import { createCipheriv, randomBytes, randomUUID, scryptSync } from 'node:crypto';
import { appendFileSync, existsSync, mkdirSync, openAsBlob, rmSync } from 'node:fs';
import { join } from 'node:path';
import { firstValueFrom } from 'rxjs';
import { openClient } from './clients.js';
import { BODY_BYTES, medianMs } from './measure.js';
import { withRelay } from './processes.js';

const CONVERSATIONS = 1000;
const VOCABULARY = 50_000;
const RARE_WORD = 'quetzal';
const RARE_MESSAGES = 10;
const MESSAGES_PER_FRAME = 500;
const passphrase = 'benchmark';

const below = (limit) => Math.floor(Math.random() * limit);

/** Words whose frequencies follow Zipf's law, as those of a language do. */
export function sentence(length = BODY_BYTES) {
  let text = '';
  while (text.length < length) text += `${Math.floor(VOCABULARY ** Math.random()).toString(26)}en `;
  return text.slice(0, length);
}

/** An archive of Bob's, in the format that the manual describes. */
function writeArchive(path, count) {
  const header = Buffer.concat([Buffer.from('Sealstream archive\n'), Buffer.of(1, 1), randomBytes(16)]);
  const key = scryptSync(passphrase, header.subarray(-16), 32, { N: 2, r: 8, p: 2 });
  let frames = 0;
  function writeFrame(value, isLast) {
    const nonce = Buffer.alloc(12);
    nonce.writeUInt32BE(frames++, 7);
    nonce[11] = Number(isLast);
    const cipher = createCipheriv('aes-256-gcm', key, nonce).setAAD(header);
    const frame = Buffer.concat([
      Buffer.alloc(4),
      cipher.update(JSON.stringify(value)),
      cipher.final(),
      cipher.getAuthTag(),
    ]);
    frame.writeUInt32BE(frame.length - 4);
    appendFileSync(path, frame);
  }
  function record(position) {
    const sender = { account: `peer${below(CONVERSATIONS)}`, deviceId: 1 };
    const id = randomBytes(16).toString('base64url');
    const body = sentence(80) + (position % (count / RARE_MESSAGES) === 0 ? ` ${RARE_WORD}` : '');
    const message = { id, clientMessageId: randomUUID(), sender, sentAt: position, arrivedSealed: true };
    return { position, isUnread: false, entry: { message, body, identityKey: key.toString('base64') } };
  }

  appendFileSync(path, header);
  writeFrame({ account: 'bob' }, false);
  for (let done = 0; done < count; done += MESSAGES_PER_FRAME) {
    const records = Array.from({ length: MESSAGES_PER_FRAME }, (_, index) => record(done + index + 1));
    writeFrame(records, done + MESSAGES_PER_FRAME >= count);
  }
}

async function fillHistory(folder, count) {
  const path = join(folder, 'archive');
  mkdirSync(folder);
  writeArchive(path, count);
  await withRelay(folder, async (url) => {
    const bob = await openClient(url, folder, 'bob', { history: true });
    await bob.conversations.import(await openAsBlob(path), { passphrase });
    await bob.close();
  });
  rmSync(path);
}

async function expecting(length, result) {
  if ((await result).length !== length) throw new Error(`A query did not give ${length} results`);
}

/** The history is made once. Each round opens it anew, and each query is a new subscription. */
export async function queryTimes(scratch, count) {
  const folder = join(scratch, `history-${count}`);
  if (!existsSync(folder)) await fillHistory(folder, count);
  return withRelay(folder, async (url) => {
    const bob = await openClient(url, folder, 'bob', { history: true });
    const { list$, timeline, search } = bob.conversations;
    const times = {
      list: await medianMs(21, () => expecting(CONVERSATIONS, firstValueFrom(list$))),
      // Each page is of another conversation, so none is in SQLite's cache.
      page: await medianMs(201, (index) => expecting(50, firstValueFrom(timeline(`peer${index}`)))),
      search: await medianMs(51, () => expecting(RARE_MESSAGES, search(RARE_WORD))),
    };
    await bob.close();
    return times;
  });
}
