import { browserStore, createClient } from 'sealstream/browser';

const client = await createClient({
  relayUrl: new URLSearchParams(location.search).get('relay')!,
  account: 'bob',
  store: browserStore('bob'),
  worker: () => new Worker(new URL('./sealstream.worker', import.meta.url), { type: 'module' }),
});
client.consume(({ sender, body }) => client.enqueue(sender.account, `${body}, from a page`)).subscribe();
document.body.textContent = `Signed in as ${client.account}`;
