import { firstValueFrom } from 'rxjs';
import { createClient, memoryStore } from 'sealstream';
import { startRelay } from 'sealstream/relay';

void startRelay({ port: 0, database: ':memory:' }).then(async (relay) => {
  const open = (account: string) => createClient({ relayUrl: relay.url, account, store: memoryStore() });
  const [alice, bob] = [await open('alice'), await open('bob')];
  await alice.send('bob', `loaded by ${typeof require}`);
  console.log((await firstValueFrom(bob.consume())).body);
  await Promise.all([alice.close(), bob.close()]);
  await relay.close();
});
