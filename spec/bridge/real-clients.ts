import { createClient, memoryStore } from 'sealstream';
import { startRelay } from 'sealstream/relay';

/** Gives each test of a suite a Relay on loopback, and two clients. What `later` is given runs after the test. */
export function useRealClients() {
  const cleanUps: (() => unknown)[] = [];
  const real: any = { later: (cleanUp: () => unknown) => cleanUps.unshift(cleanUp) };
  beforeEach(async () => {
    const relay = await startRelay({ port: 0, database: ':memory:' });
    real.later(() => relay.close());
    for (const account of ['alice', 'bob']) {
      const client = await createClient({ relayUrl: relay.url, account, store: memoryStore() });
      real.later(() => client.close());
      real[account] = client;
    }
  });
  afterEach(async () => {
    for (const cleanUp of cleanUps.splice(0)) await cleanUp();
  });
  return real;
}
