import { expect } from 'chai';
import { createHealth } from '../../src/relay/server/health.js';
import { openSqliteStorage } from '../../src/relay/storage/sqlite.js';
import { cleanUps } from './support/server.js';
import { errorOf } from './support/wire-client.js';

describe("The Relay's health", () => {
  const later = cleanUps();
  let storage;
  beforeEach(() => {
    storage = openSqliteStorage(':memory:');
    later(() => storage.close());
  });

  it('is bad while the database can be read but not written', async () => {
    const health = createHealth(storage);
    await storage.all('PRAGMA query_only = ON');
    expect((await errorOf(health.check())).code).to.equal('RELAY_UNAVAILABLE');
    await storage.all('PRAGMA query_only = OFF');
    await health.check();
  });

  it('is bad from a refused request on, for as long as the disk has room for small rows only', async () => {
    const health = createHealth(storage);
    await storage.all('PRAGMA max_page_count = 1');
    await health.check();
    health.noteFailure();
    expect((await errorOf(health.check())).code).to.equal('RELAY_UNAVAILABLE');
    await storage.all('PRAGMA max_page_count = 100000');
    await health.check();
  });

  it('is bad while the node does not hear of what others store', async () => {
    const { message } = await errorOf(createHealth({ ...storage, isListening: () => false }).check());
    expect(message).to.include('notifications');
  });

  it('costs one write, however many ask together', async () => {
    let writes = 0;
    const health = createHealth({ ...storage, write: (work) => (writes++, storage.write(work)) });
    await Promise.all(Array.from({ length: 100 }, health.check));
    expect(writes).to.equal(1);
  });
});
