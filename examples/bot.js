// A bot that answers each text in capitals: RELAY_URL=http://127.0.0.1:8787 node examples/bot.js
import { createClient, sqliteStore } from 'sealstream';

const { RELAY_URL = 'http://127.0.0.1:8787', STORE = 'bot.db', STORE_PASSPHRASE } = process.env;

const bot = await createClient({
  relayUrl: RELAY_URL,
  account: 'bot',
  store: sqliteStore(STORE, STORE_PASSPHRASE ? { key: STORE_PASSPHRASE } : {}),
});

// A message is acknowledged only when this has finished, so a crash in the middle brings it back.
async function answer({ id, sender, groupId, body }) {
  if (typeof body !== 'string' || sender.account === bot.account) return;
  const to = groupId ? { groupId } : sender.account;
  // The reply takes its id from the message, so one that comes back is still answered once.
  await bot.enqueue(to, body.slice(0, 1000).toUpperCase(), { clientMessageId: `re:${id}` });
}

bot.consume(answer).subscribe(({ id }) => console.log(`handled ${id}`));
bot.connection$.subscribe(({ state }) => console.log(state));

for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => bot.close());
