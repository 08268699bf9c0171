import { expect } from 'chai';
import { newEntry, withReaction } from '../../src/client/features/conversations/entries.js';
import { sqliteStore } from '../../src/platform/node/stores.js';
import { openStore } from '../../src/store/store.js';
import { tablesOf } from '../../src/store/tables.js';
import { seededRandom } from '../../src/testing/random.js';
import { scratchDirectory } from './files.js';

const MESSAGES = 30_000;

describe('A history that is too large to be rebuilt each time', () => {
  const { path, contents } = scratchDirectory();

  it('[V6] keeps no copy of an erased message, and gives its space back once that is worth it', () => {
    const sql = openStore(sqliteStore(path('bob.db')));
    const random = seededRandom(1, 'history');
    const erased = new Set<number>();
    function write(from, to, work) {
      const tables = tablesOf(sql);
      sql.run('BEGIN');
      for (let position = from; position < to; position++) work(tables.entries, position);
      for (const table of [tables.words, tables.counts, tables.conversations]) table.flush();
      sql.run('COMMIT');
    }
    function add(entries, position) {
      const message: any = {
        id: `id${position}`,
        sender: { account: 'alice', deviceId: 1 },
        body: `z${position}z ${'word '.repeat(100 * random())}`,
      };
      entries.add({ position, conversation: 1, isUnread: true, entry: newEntry(message, 'key') });
    }
    function react(entries, position) {
      for (const row of entries.at([position]))
        entries.replace(row, withReaction(row.entry, { account: 'bob', emoji: '👍', version: '1' }));
    }
    const erase = (entries, position) => erased.add(position) && entries.remove(position);
    const file = () => (sql.tidy(), contents()['bob.db']);

    for (let position = 1; position < MESSAGES; position += 100) write(position, position + 100, add);
    write(MESSAGES - 4000, MESSAGES, (entries, position) => random() < 0.5 && react(entries, position));
    write(MESSAGES - 4000, MESSAGES, (entries, position) => random() < 0.6 && erase(entries, position));
    const large = file();
    const found = [...large.toString('latin1').matchAll(/z(\d+)z/g)].map(([, position]) => Number(position));
    expect([found.length > MESSAGES / 2, found.filter((position) => erased.has(position))]).to.eql([true, []]);
    expect(
      sql.get<any>("SELECT count FROM counts WHERE name = 'erased_bytes'").count,
      'it was not rebuilt',
    ).to.be.above(0);

    write(1, MESSAGES / 2, erase);
    expect(file().length).to.be.below(0.7 * large.length);
    sql.close();
  });
});
