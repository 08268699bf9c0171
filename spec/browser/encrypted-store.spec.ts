import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect } from 'chai';
import { inWorld } from 'sealstream/testing';
import { openDatabase } from '../../src/platform/browser/store/opfs-store.js';
import { parameterColumns } from '../../src/platform/browser/store/parameter-columns.js';
import { loadSqlite, type Sqlite } from '../../src/platform/browser/store/sqlite.js';
import { memoryFiles } from '../../src/store/files.js';
import { storeOver } from '../../src/store/store.js';
import { tablesOf } from '../../src/store/tables.js';
import { failureOf } from '../bridge/support.js';

const KEY = new Uint8Array(32).fill(1);

/** Text that stays readable under a key: who, when and how much. A new text column goes here, or in `secrets.ts`. */
const IN_THE_CLEAR =
  /\.(\w+_id|name|account|channel|envelope|near|retried_by|queue|state|reader|identity_key|replaces|conversation|subject|version|sent_as|told|words)$|^(parked\.message|distributions\.record|(conversations|blocks)\.key)$/;

describe("a browser's store with a key", () => {
  let sqlite: Sqlite;
  before(async () => {
    sqlite = await loadSqlite(readFileSync(fileURLToPath(import.meta.resolve('@sqlite.org/sqlite-wasm/sqlite3.wasm'))));
  });

  async function opened(key: Uint8Array<ArrayBuffer> | string | undefined = KEY) {
    const database = new sqlite.api.oo1.DB(':memory:');
    const reopen = (again?) => openDatabase(sqlite, database, again, () => undefined);
    const file = () => Buffer.from(sqlite.api.capi.sqlite3_js_db_export(database));
    return { database, reopen, file, sql: await reopen(key) };
  }

  it('[E5] runs a whole client, and shows none of its keys, bodies or titles', async () => {
    const { sql, file } = await opened();
    await inWorld(async ({ client, record, advance }) => {
      const [alice, bob] = [
        await client('alice'),
        await client('bob', { store: storeOver(() => ({ ...sql, files: memoryFiles() })) }),
      ];
      const { groupId } = await bob.groups.create({ title: 'secret title', members: ['alice'] });
      await bob.send({ groupId }, 'secret to the group');
      await alice.send('bob', 'secret to bob');
      await advance('5s');

      const { settings, keys } = tablesOf(sql);
      const secrets = [
        'secret',
        settings.get('enrolment')!.identityPrivateKey,
        Buffer.from(keys.preKeysAbove(0)[0].ec),
      ];
      expect(secrets.filter((secret) => file().includes(secret))).to.eql([]);
      const taken = record(bob.consume());
      await advance('1s');
      expect(taken.values.map(({ body }) => body)).to.eql(['secret to bob']);
      expect(sql.isEncryptedByValue).to.equal(true);
    });
  });

  it('[E5] keeps a history that it searches without an index, and shows none of its words', async () => {
    const { sql, file } = await opened();
    await inWorld(async ({ client, advance }) => {
      const alice = await client('alice', { history: true });
      const bob = await client('bob', { history: true, store: storeOver(() => ({ ...sql, files: memoryFiles() })) });
      const { id } = await alice.send('bob', 'secret Straße');
      await Promise.all(Array.from({ length: 250 }, (_, index) => alice.send('bob', `secret ${index}`)));
      await bob.send('bob', 'a note on the STRASSE');
      await advance('5s');
      await alice.edit({ id, sender: alice, sentTo: 'bob' }, 'secret Straße, edited');
      await alice.edit({ id: 'never sent', sender: alice, sentTo: 'bob' }, 'secret and early');
      await advance('5s');

      const found = async (text, options?) => (await bob.conversations.search(text, options)).map(({ body }) => body);
      expect(await found('strasse')).to.eql(['a note on the STRASSE', 'secret Straße, edited']);
      expect(await found('strasse', { in: 'alice' })).to.eql(['secret Straße, edited']);
      expect(await found('secret', { limit: 2 })).to.eql(['secret 249', 'secret 248']);
      expect(sql.all('SELECT 1 FROM early_updates')).to.have.length(1);
      expect(sql.all('SELECT 1 FROM entry_contents WHERE words IS NOT NULL')).to.eql([]);
      expect(['secret', 'strasse'].filter((word) => file().includes(word))).to.eql([]);
    });
  });

  it('[E5] has a verdict on every text column of the schema', async () => {
    const { database } = await opened();
    const texts =
      database.selectValues(`SELECT t.name || '.' || c.name FROM pragma_table_list t, pragma_table_info(t.name) c
      WHERE t.schema = 'main' AND t.name NOT GLOB 'sqlite_*' AND t.name NOT GLOB 'entry_words*' AND c.type NOT IN ('INTEGER', 'BLOB')`) as string[];
    const guarded = database.selectValues('SELECT name FROM sqlite_temp_schema');
    expect(texts.filter((column) => !IN_THE_CLEAR.test(column) && !guarded.includes(`${column} insert`))).to.eql([]);
  });

  it('[E5] refuses a write that it cannot encrypt, and a value that was changed', async () => {
    const { sql, database } = await opened();
    expect(() => sql.run("INSERT INTO settings VALUES ('a', trim(?))", 'secret')).to.throw(
      /must be written from a plain/,
    );
    tablesOf(sql).settings.set('lastKeyId', 1);
    database.exec("UPDATE settings SET value = unhex(hex(value) || '00') WHERE name = 'lastKeyId'");
    expect(() => tablesOf(sql).settings.get('lastKeyId')).to.throw(/damaged/);
  });

  it('lets SQL read encrypted JSON, and find a base key', async () => {
    const { jobs, keys } = tablesOf((await opened()).sql);
    for (const [serial, queue] of ['held:old', 'held:new'].entries()) {
      jobs.add({ kind: 'message', queue, serial, createdAt: serial, accountId: 'id' });
    }
    jobs.purgeHeld(1);
    expect([jobs.queueOf(0), jobs.queueOf(1)]).to.eql([undefined, 'held:new']);

    keys.addPreKey({ keyId: 1, signed: true, ec: KEY, kyber: KEY }, 0);
    keys.addBaseKey(1, Uint8Array.of(5));
    expect([5, 6].map((byte) => keys.hasBaseKey(1, Uint8Array.of(byte)))).to.eql([true, false]);
  });

  it('[E5] opens with no other key, and a store without one takes none', async () => {
    const keyed = await opened();
    for (const key of [undefined, new Uint8Array(32), 'a passphrase']) {
      expect(await failureOf(keyed.reopen(key))).to.include({ code: 'STORE_KEY' });
    }
    const database = new sqlite.api.oo1.DB(':memory:');
    tablesOf(await openDatabase(sqlite, database, undefined, () => undefined)).settings.set('lastKeyId', 1);
    expect(await failureOf(openDatabase(sqlite, database, KEY, () => undefined))).to.include({ code: 'STORE_KEY' });
  });

  it('finds the column of each parameter', () => {
    const cases = {
      "INSERT INTO t VALUES (NULL, ?, 'x,?', ?)": ['t.b', 't.d'],
      'INSERT OR IGNORE INTO t (d, a) VALUES (max(?, 1), ?) ON CONFLICT DO UPDATE SET c = ?': [undefined, 't.a', 't.c'],
      'REPLACE INTO t SELECT a, ? FROM u WHERE a = ? LIMIT ?': ['t.b', 't.a', undefined],
      'UPDATE t SET b = ?, c = 1 WHERE a < ?': ['t.b', undefined],
    };
    for (const [query, columns] of Object.entries(cases)) {
      expect(
        parameterColumns(query, () => ['a', 'b', 'c', 'd']),
        query,
      ).to.eql(columns);
    }
  });
});
