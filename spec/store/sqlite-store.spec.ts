import { randomBytes } from 'node:crypto';
import { copyFileSync, mkdirSync, readdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { Database } from '@signalapp/sqlcipher';
import { expect } from 'chai';
import { memoryStore, sqliteStore } from 'sealstream';
import { inWorld } from 'sealstream/testing';
import { openStore } from '../../src/store/store.js';
import { refusalOf, watch } from '../client/receiving/support.js';
import { MIGRATIONS } from '../../src/store/schema.js';
import { scratchDirectory } from './files.js';
import { warningsOf } from './warnings.js';

const KEY = new Uint8Array(32).fill(7);

describe('sqliteStore', () => {
  const { path, contents } = scratchDirectory();
  const storeWith = (key?) => sqliteStore(path('bob.db'), key === undefined ? {} : { key });

  for (const [name, key] of Object.entries({ 'no key': undefined, 'a key': KEY, 'a passphrase': "it's é; --" })) {
    it(`resumes offline with ${name}, and shows its plaintext only without one`, () =>
      inWorld(async (world) => {
        const [alice, bob] = [await world.client('alice'), await world.client('bob', { store: storeWith(key) })];
        await alice.send('bob', 'a waiting secret');
        await world.advance('1s');
        const shown = () => Object.values(contents()).some((bytes) => bytes.includes('a waiting secret'));
        expect(shown()).to.equal(!key);
        await bob.close();
        expect(shown()).to.equal(!key);

        world.offline('bob');
        const sameKey = typeof key === 'string' ? key.normalize('NFD') : key;
        const { read } = watch(world, await world.client('BOB', { store: storeWith(sameKey) }));
        await world.advance('1s');
        expect(read).to.eql(['a waiting secret']);
      }));
  }

  it('keeps its files and new directories to their owner', () =>
    inWorld(async ({ client }) => {
      await client('bob', { store: sqliteStore(path('new', 'bob.db')) });
      const modeOf = (...names) => statSync(path('new', ...names)).mode & 0o777;
      const modes = Object.fromEntries(readdirSync(path('new')).map((name) => [name, modeOf(name)]));
      expect(modes).to.eql({ 'bob.db': 0o600, 'bob.db-flock': 0o600, 'bob.db-lock': 0o600, 'bob.db-wal': 0o600 });
      expect(modeOf()).to.equal(0o700);
    }));

  /** Leaves Bob's store behind: closed, or as a kill would, with commits that are only in its log. */
  async function leave({ client }, key, ending, change?) {
    await (await client('bob', { store: storeWith(key) })).close();
    const sql = openStore(storeWith(key));
    sql.run("REPLACE INTO settings VALUES ('wakeCursor', '\"1\"')");
    change?.(sql);
    const whileOpen = contents();
    sql.close();
    if (ending === 'killed') for (const [name, bytes] of Object.entries(whileOpen)) writeFileSync(path(name), bytes);
  }

  async function expectRefused({ client, record, traffic }, account, store, code, words) {
    const [before, requests] = [contents(), record(traffic())];
    const error = await refusalOf(client(account, { store }));
    expect(error).to.include({ code, retryable: false });
    expect(error.message).to.contain(words);
    expect(contents()).to.eql(before);
    expect(requests.values).to.eql([]);
  }

  const wrongKeys = {
    'a wrong key': [KEY, new Uint8Array(32), 'does not open'],
    'a wrong passphrase': ['right', 'wrong', 'does not open'],
    'no key': [KEY, undefined, 'no key was given'],
    'a key that it never had': [undefined, KEY, 'not encrypted'],
  };
  for (const [name, [right, wrong, words]] of Object.entries(wrongKeys)) {
    it(`refuses ${name}, and changes no byte`, () =>
      inWorld(async (world) => {
        await leave(world, right, 'closed');
        await expectRefused(world, 'bob', storeWith(wrong), 'STORE_KEY', words);
      }));

    it(`refuses ${name} after a kill, and keeps the commits that were only in the log`, () =>
      inWorld(async (world) => {
        await leave(world, right, 'killed');
        expect(() => openStore(storeWith(wrong))).to.throw(words);
        const sql = openStore(storeWith(right));
        expect(sql.all("SELECT 1 FROM settings WHERE name = 'wakeCursor'")).to.have.length(1);
        sql.close();
      }));
  }

  for (const key of [undefined, KEY]) {
    it(`refuses another account's ${key ? 'keyed' : 'plain'} store, and changes no byte`, () =>
      inWorld(async (world) => {
        await leave(world, key, 'closed');
        await expectRefused(world, 'alice', storeWith(key), 'STORE_ACCOUNT_MISMATCH', '"bob"');
      }));

    it(`refuses a ${key ? 'keyed' : 'plain'} store of a newer format, and changes no byte`, () =>
      inWorld(async (world) => {
        await leave(world, key, 'closed', (sql) => sql.run(`PRAGMA user_version = ${MIGRATIONS.length + 1}`));
        await expectRefused(world, 'bob', storeWith(key), 'STORE_VERSION', 'Upgrade');
      }));

    const strangers = {
      text: () => writeFileSync(path('bob.db'), 'notes\n'.repeat(2048)),
      noise: () => writeFileSync(path('bob.db'), randomBytes(5000)),
      "another app's database": () => {
        const database = new Database(path('bob.db'));
        database.exec('CREATE TABLE notes (text)');
        database.close();
      },
    };
    for (const [name, create] of Object.entries(strangers)) {
      it(`refuses ${name} ${key ? 'with' : 'without'} a key, and writes nothing beside it`, () =>
        inWorld(async (world) => {
          create();
          await expectRefused(world, 'bob', storeWith(key), 'STORE_INVALID', 'not a Sealstream store');
        }));
    }

    it(`refuses a ${key ? 'keyed' : 'plain'} store that is cut short, for good`, () =>
      inWorld(async (world) => {
        await leave(world, key, 'closed');
        writeFileSync(path('bob.db'), contents()['bob.db'].subarray(0, 8192));
        await expectRefused(world, 'bob', storeWith(key), 'STORE_INVALID', 'damaged');
      }));
  }

  it('refuses a directory, and names a path that cannot be written', () => {
    mkdirSync(path('bob.db'));
    writeFileSync(path('file'), '');
    expect(() => openStore(storeWith()))
      .to.throw('not a file')
      .that.includes({ code: 'STORE_INVALID' });
    expect(() => openStore(sqliteStore(path('file', 'bob.db'))))
      .to.throw(path('file'))
      .that.includes({ code: 'STORE_FAILED' });
  });

  it('has one owner at a time, by any path and after a backup, as a store in memory has', () => {
    const inMemory = memoryStore();
    const owners = [openStore(storeWith()), openStore(inMemory)];
    symlinkSync(path('bob.db'), path('link.db'));
    copyFileSync(path('bob.db'), path('backup.db'));
    const others = [storeWith(), sqliteStore(path('link.db')), inMemory];
    for (const store of others)
      expect(() => openStore(store))
        .to.throw()
        .that.includes({ code: 'STORE_LOCKED' });
    for (const owner of owners) owner.close();
    for (const store of others) openStore(store).close();
  });

  it('warns once of a key that is undefined, and not of one that is left out', async () => {
    expect(await warningsOf(() => [sqliteStore('a'), sqliteStore('a', {})])).to.eql([]);
    const warnings = await warningsOf(() => ['a', 'b'].map((name) => sqliteStore(name, { key: undefined })));
    expect(warnings).to.have.length(1);
    expect(warnings[0]).to.contain('not encrypted');
  });

  it('refuses a path or a key that cannot be meant', () => {
    const calls = [
      [''],
      [':memory:'],
      ['a', KEY],
      ['a', 'key'],
      ['a', { password: 'x' }],
      ['a', { key: '' }],
      ['a', { key: null }],
      ['a', { key: new Uint8Array(16) }],
    ];
    for (const call of calls)
      expect(() => sqliteStore(...(call as [any])))
        .to.throw()
        .that.includes({ code: 'INVALID_ARGUMENT' });
  });
});
