// What a process does when a push wakes it: take the mail that waits, with no socket, and exit within its time.
// RELAY_URL=http://127.0.0.1:8787 ACCOUNT=bob node examples/wake-handler.js
import { appendFile } from 'node:fs/promises';
import { createClient, pullHostedRelayAfterWake, sqliteStore } from 'sealstream';

const { RELAY_URL = 'http://127.0.0.1:8787', ACCOUNT = 'bob', STORE = `${ACCOUNT}.db`, STORE_PASSPHRASE } = process.env;
const { INBOX = 'inbox.jsonl' } = process.env;
const signal = AbortSignal.timeout(20_000);

// After a crash a message can come again, with the same id: an app's database would key on it.
function save({ id, sender, body }) {
  const content = typeof body === 'string' ? { body } : { bodyBase64: Buffer.from(body).toString('base64') };
  const line = JSON.stringify({ id, from: sender.account, ...content });
  return appendFile(INBOX, `${line}\n`, { mode: 0o600, flush: true });
}

const client = await createClient({
  relayUrl: RELAY_URL,
  account: ACCOUNT,
  store: sqliteStore(STORE, STORE_PASSPHRASE ? { key: STORE_PASSPHRASE } : {}),
  autoStart: false,
  hooks: { onMessageDecrypted: save },
});

try {
  let page;
  do page = await pullHostedRelayAfterWake({ client, signal });
  while (page.retainedWork && !signal.aborted);
  // What was not saved stays on the Relay, and the next wake carries on from here.
  console.log(page.retainedWork || page.interrupted ? 'Out of time' : 'Up to date');
} finally {
  await client.close();
}
