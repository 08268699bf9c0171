import { statSync } from 'node:fs';
import { expect } from 'chai';
import { memoryStore, sqliteStore } from 'sealstream';
import { inWorld } from 'sealstream/testing';
import { openStore } from '../../src/store/store.js';
import { seededRandom } from '../../src/testing/random.js';
import { scratchDirectory } from './files.js';

describe("A store's files", () => {
  const { path, contents } = scratchDirectory();
  const secrets = () => [
    ...new Set(Object.values(contents()).flatMap((bytes) => bytes.toString('latin1').match(/secret-\d+\./g) ?? [])),
  ];
  const size = () => statSync(path('bob.db')).size + statSync(path('bob.db-wal')).size;

  it('[F25] hold no handled plaintext after a minute, at either end, however steady the writing', () =>
    inWorld(async ({ client, advance }) => {
      const alice = await client('alice', { store: sqliteStore(path('alice.db')) });
      const bob = await client('bob', { store: sqliteStore(path('bob.db')) });
      bob.consume().subscribe();
      for (let number = 0; number < 12; number++) {
        await alice.send('bob', `secret-${number}.`);
        expect(secrets()).to.include(`secret-${number}.`);
        await advance('10s');
        expect(secrets()).not.to.include(`secret-${number - 5}.`);
      }
      await advance('50s');
      expect(secrets()).to.eql([]);
    }));

  it('[F25] hold none once the client has stopped, even from a handler that ends later', () =>
    inWorld(async ({ client, advance }) => {
      const [alice, bob] = [await client('alice'), await client('bob', { store: sqliteStore(path('bob.db')) })];
      let finish;
      bob.consume(({ body }) => body === 'secret-2.' && new Promise((resolve) => (finish = resolve))).subscribe();
      for (const body of ['secret-1.', 'secret-2.']) await alice.send('bob', body).then(() => advance('1s'));
      await bob.stop();
      expect(secrets()).to.eql(['secret-2.']);
      finish();
      await advance('1m');
      expect(secrets()).to.eql([]);
    }));

  for (const options of [{}, { key: new Uint8Array(32) }]) {
    it(`[F25] give back the space of a backlog, ${'key' in options ? 'with' : 'without'} a key`, () =>
      inWorld(async ({ client, advance }) => {
        const alice = await client('alice', { store: memoryStore() });
        const bob = await client('bob', { store: sqliteStore(path('bob.db'), options) });
        await advance('1m');
        const before = size();
        await Promise.all(Array.from({ length: 10 }, () => alice.send('bob', 'x'.repeat(100_000))));
        await advance('1m');
        expect(size()).to.be.above(before + 900_000);
        bob.consume().subscribe();
        await advance('1m');
        expect(size()).to.be.below(before + 50_000);
      }));
  }

  it('[F25] keep no copy of a row that SQLite moved before it was deleted', () => {
    const sql = openStore(sqliteStore(path('bob.db')));
    const random = seededRandom(1, 'rows');
    const live = new Set<number>();
    sql.run('CREATE TABLE notes (id INTEGER PRIMARY KEY, text)');
    for (let id = 0; id < 8000;) {
      sql.run('BEGIN');
      do {
        sql.run('INSERT INTO notes VALUES (?, ?)', id, `secret-${id}.${'x'.repeat(random() * 400)}`);
        live.add(id);
      } while (++id % 1000 > 0);
      const doomed = [...live].map((each) => [random(), each]).sort(([a], [b]) => a - b);
      for (const [, each] of doomed.slice(0, 900)) {
        sql.run('DELETE FROM notes WHERE id = ?', each);
        live.delete(each);
      }
      sql.run('COMMIT');
      sql.tidy();
      expect(secrets().filter((text) => !live.has(Number(text.slice('secret-'.length))))).to.eql([]);
    }
    sql.close();
  });
});
