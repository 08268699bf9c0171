import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect } from 'chai';
import { sqliteStore } from 'sealstream';
import { openStore } from '../../src/store/store.js';
import { scratchDirectory } from './files.js';

describe("A store's lock", () => {
  const { path } = scratchDirectory();

  it('[F25] holds after its owner has copied the folder, and ends with the owner', async () => {
    const file = path('app', 'bob.db');
    const script = `
      import { cpSync } from 'node:fs';
      import { openStoreFile } from './src/platform/node/store-file.ts';
      const [file, folder, backup] = process.argv.slice(1);
      globalThis.sql = openStoreFile(file, undefined);
      sql.run('CREATE TABLE before_the_copy (a)');
      cpSync(folder, backup, { recursive: true });
      sql.run('CREATE TABLE after_the_copy (a)');
      process.stdin.resume();
      console.log('copied');`;
    const flags = ['--import=tsx', '--input-type=module', '-e', script, file, path('app'), path('backup')];
    const owner = spawn(process.execPath, flags, { stdio: ['pipe', 'pipe', 'inherit'] });
    const exited = once(owner, 'exit');
    try {
      await Promise.race([once(owner.stdout, 'data'), exited]);
      expect(() => openStore(sqliteStore(file)))
        .to.throw()
        .that.includes({ code: 'STORE_LOCKED' });
    } finally {
      owner.kill('SIGKILL');
      await exited;
    }

    function tablesOf(folder) {
      const sql = openStore(sqliteStore(path(folder, 'bob.db')));
      const rows = sql.all<any>("SELECT name FROM sqlite_schema WHERE name LIKE '%the_copy'");
      sql.close();
      return rows.map(({ name }) => name);
    }
    expect(tablesOf('app')).to.eql(['before_the_copy', 'after_the_copy']);
    expect(tablesOf('backup')).to.eql(['before_the_copy']);
  });
});
