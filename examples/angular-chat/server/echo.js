import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { first } from 'rxjs';
import { createClient, sqliteStore } from 'sealstream';

const NAME = 'echo';
const TYPING_MS = 600;
const BURST_MESSAGES = 500;
const QUOTED_CHARACTERS = 2000;

function answerTo({ body, attachments = [] }) {
  const text = typeof body === 'string' ? body : '';
  if (!text) return attachments.length > 0 ? 'Thank you. I keep no files.' : 'I can read only text.';
  return `You said: ${text.length > QUOTED_CHARACTERS ? `${text.slice(0, QUOTED_CHARACTERS).toWellFormed()}…` : text}`;
}

/** Each answer takes its id from the message, so a message that comes again is still answered once. */
async function answer(message, { client, signal }) {
  const { id, sender, groupId, body, expiresInMs } = message;
  await client.markRead([message]);
  if (groupId || body === '/reinstall') return;

  if (body === '/burst') {
    const numbers = Array.from({ length: BURST_MESSAGES }, (_, index) => index + 1);
    return Promise.all(
      numbers.map((n) =>
        client.enqueue(sender.account, `Message ${n} of ${BURST_MESSAGES}`, { clientMessageId: `${n}:${id}` }),
      ),
    );
  }
  await client.send(sender.account, '', { ephemeral: true, contentType: 'typing' }).catch(() => undefined);
  await pause(TYPING_MS, undefined, { signal });
  await client.enqueue(sender.account, answerTo(message), { clientMessageId: `re:${id}`, expiresInMs });
}

/** A bot that says each message back. `/burst` makes it send 500, and `/reinstall` gives it a new identity key. */
export async function startEcho(relay, folder) {
  let bot;
  let reinstalled;

  async function install() {
    mkdirSync(folder, { recursive: true });
    bot = await createClient({
      relayUrl: relay.url,
      account: NAME,
      store: sqliteStore(join(folder, 'store.db')),
      sharePresence: true,
      identityPolicy: 'trust-and-report', // a bot has nobody to ask
      hooks: { onMessageDecrypted: answer },
    });
    bot.messages$
      .pipe(first(({ body, groupId }) => body === '/reinstall' && !groupId, null))
      .subscribe((message) => (reinstalled = message ? reinstall(message.sender.account) : reinstalled));
  }

  async function reinstall(asker) {
    await bot.close();
    await relay.accounts.remove(NAME);
    await relay.accounts.freeName(NAME);
    rmSync(folder, { recursive: true });
    await install();
    await bot.enqueue(asker, 'I have reinstalled, so I have a new key.');
  }

  await install();
  return { close: async () => (await reinstalled, bot.close()) };
}
