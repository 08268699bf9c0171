import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join as joinPath } from 'node:path';
import { Database } from '@signalapp/sqlcipher';
import { expect } from 'chai';
import { openSqliteStorage } from '../../src/relay/storage/sqlite.js';
import { acceptedPosts } from '../../src/relay/storage/tables.js';
import { spawnRelay } from './support/process.js';
import { cleanUps, serve, temporaryFolder } from './support/server.js';
import { errorOf, join, numbered, textsOf } from './support/wire-client.js';

describe('A Relay on an SQLite file', () => {
  const later = cleanUps();
  let database;
  beforeEach(() => (database = joinPath(temporaryFolder(later), 'relay.db')));

  function open(path = database) {
    const db = new Database(path);
    later(() => db.close());
    return db;
  }

  function openStorage() {
    const storage = openSqliteStorage(database);
    later(() => storage.close());
    const put = (id) =>
      storage.write((tx) => tx.insert(acceptedPosts, [{ id, acceptedAt: 1, expiresAt: 1, leftOut: null }]));
    return { storage, put };
  }

  it('[S8] loses no accepted post to a SIGKILL in the midst of many', async () => {
    const first = await spawnRelay(later, ['--database', database]);
    const [alice, bob] = [await join(first.transport, 'alice'), await join(first.transport, 'bob')];
    const accepted: string[] = [];
    const sending = numbered(8).map(async (lane) => {
      for (const text of numbered(1000)) {
        await alice.send(bob, [lane + text]);
        if (accepted.push(lane + text) === 200) first.kill();
      }
    });
    await Promise.allSettled([...sending, first.exited]);

    bob.transport = (await serve(later, { database })).transport;
    expect(accepted).to.have.length.within(200, 7999);
    expect(textsOf((await bob.drain()).messages)).to.include.members(accepted);
  });

  it('[S8] answers a write only after its commit, which is synced, and shared with all that came with it', async () => {
    const { storage, put } = openStorage();
    const outside = open().prepare('SELECT COUNT(*) FROM accepted_posts', { pluck: true });
    expect(await Promise.all(['a', 'b', 'c'].map((id) => put(id).then(() => outside.get())))).to.eql([3, 3, 3]);
    expect(await storage.all('PRAGMA synchronous')).to.eql([{ synchronous: 2 }]);
    expect(await storage.all('PRAGMA fullfsync')).to.eql([{ fullfsync: 1 }]);
  });

  it('[S8] accepts nothing that a full disk kept it from storing, and goes on when there is room', async () => {
    const { storage, put } = openStorage();
    const [{ page_count: pages }] = await storage.all<any>('PRAGMA page_count');
    await storage.all(`PRAGMA max_page_count = ${pages}`);
    const ids = ['a', 'b'.repeat(50_000), 'c'];
    const outcomes: any[] = await Promise.allSettled(ids.map(put));
    const kept = await storage.all<any>('SELECT id FROM accepted_posts ORDER BY id');
    expect(outcomes[1].reason).to.include({ code: 'RELAY_UNAVAILABLE', retryable: true });
    expect(kept.map(({ id }) => id)).to.eql(ids.filter((_, at) => outcomes[at].status === 'fulfilled'));
    await storage.all('PRAGMA max_page_count = 100000');
    await put(ids[1]);
  });

  it('is restored from a backup taken while it ran, and reuses no message id', async () => {
    const running = await serve(later, { database });
    const [alice, bob] = [await join(running.transport, 'alice'), await join(running.transport, 'bob')];
    await alice.send(bob, ['in the backup']);
    open().exec(`VACUUM INTO '${database}.backup'`);
    await alice.send(bob, ['after the backup']);
    const seen = await bob.pull();
    await running.close();

    const { trustRoot } = bob;
    alice.transport = bob.transport = (await serve(later, { database: `${database}.backup` })).transport;
    await alice.send(bob, ['after the restore']);
    expect(textsOf((await bob.pull(seen.nextCursor)).messages)).to.eql(['after the restore']);
    expect(await bob.acknowledge(seen)).to.include({ acknowledged: 1 });
    expect((await bob.register()).trustRoot).to.equal(trustRoot);
  });

  it('keeps its files private, and no name or access key in them', async () => {
    const { transport } = await serve(later, { database });
    const { account, accountId, accessKey } = await join(transport, 'alice@example.com');
    const files = [database, `${database}-wal`];
    const contents = files.map((file) => readFileSync(file, 'latin1')).join();
    expect([accountId, account, accessKey].map((value) => contents.includes(value))).to.eql([true, false, false]);
    expect(files.map((file) => statSync(file).mode & 0o777)).to.eql([0o600, 0o600]);
  });

  it('refuses a file that is in use, newer, foreign or no database, and leaves it untouched', async () => {
    await serve(later, { database });
    open().exec(`VACUUM INTO '${database}.newer'`);
    open(`${database}.newer`).exec('PRAGMA user_version = 99');
    open(`${database}.foreign`).exec('CREATE TABLE notes (text)');
    writeFileSync(`${database}.text`, 'not a database, but long enough to be taken for one'.repeat(20));
    const codes = {
      '': 'STORE_LOCKED',
      '.newer': 'STORE_VERSION',
      '.foreign': 'STORE_INVALID',
      '.text': 'STORE_INVALID',
    };
    for (const [suffix, code] of Object.entries(codes)) {
      const before = readFileSync(database + suffix);
      expect((await errorOf(serve(later, { database: database + suffix }))).code).to.equal(code);
      expect(readFileSync(database + suffix).equals(before)).to.be.true;
    }
    expect((await errorOf(serve(later, { database: `${database}/no/folder` }))).code).to.equal('STORE_FAILED');
  });
});
