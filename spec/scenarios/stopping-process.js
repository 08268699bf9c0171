// A process that calls stop() at one moment, says when that has settled, and then leaves its exit to Node.
import { filter, firstValueFrom } from 'rxjs';
import { createClient, memoryStore } from 'sealstream';

const [relayUrl, moment] = process.argv.slice(2);
const stop = async () => {
  await client.stop();
  console.log('stopped');
};
const client = await createClient({
  relayUrl,
  account: moment,
  store: memoryStore(),
  logger: { warn() {}, error() {} },
  hooks: { onMessageDecrypted: () => stop().then(() => new Promise(() => undefined)) },
});
const pending = () => undefined;

if (moment === 'inside a hook') console.log('ready');
else {
  // The test's proxy answers no post, so these are in flight, or waiting to be tried again.
  void client.send('peer', 'hi').catch(pending);
  void client.markRead([{ sender: { account: 'peer', deviceId: 1 }, clientMessageId: 'a' }]).catch(pending);
  if (moment === 'backing off')
    await firstValueFrom(client.connection$.pipe(filter(({ state }) => state === 'reconnecting')));
  else await new Promise((resolve) => process.once('SIGUSR2', resolve));
  await stop();
}
