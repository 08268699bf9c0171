import { join as joinPath } from 'node:path';
import { Database } from '@signalapp/sqlcipher';
import { expect } from 'chai';
import pg from 'pg';
import { checksumOf } from '../../../src/relay/mail/entries.js';
import { migrationsAfter } from '../../../src/relay/storage/schema.js';
import { createDatabase } from '../support/engines.js';
import { cleanUps, serve, temporaryFolder } from '../support/server.js';
import { base64, errorOf, join, newDevice, refusalOf, signedKey, preKey, textsOf } from '../support/wire-client.js';

describe('A Relay database of format 1', () => {
  const later = cleanUps();
  const [format1] = migrationsAfter(0);

  /** Gives its address, and a way to run SQL on it. */
  async function createFormat1() {
    if (process.env.TEST_POSTGRES_URL) {
      const database = await createDatabase();
      const client = new pg.Client(database);
      await client.connect();
      later(() => client.end());
      await client.query(format1.replaceAll(' WITHOUT ROWID', '').replaceAll(' TEXT', ' TEXT COLLATE "C"'));
      await client.query(
        'CREATE TABLE relay_schema (version INTEGER PRIMARY KEY); INSERT INTO relay_schema VALUES (1)',
      );
      return { database, run: (sql) => client.query(sql) };
    }
    const database = joinPath(temporaryFolder(later), 'relay.db');
    const db = new Database(database);
    later(() => db.close());
    db.exec(`${format1} PRAGMA application_id = ${0x534c5259}; PRAGMA user_version = 1`);
    return { database, run: async (sql) => db.exec(sql) };
  }

  /** An account with a device, a one-time key and a waiting message, as the first release wrote them. */
  function rowsOf({ accountId, identityKey, deviceKey, registrationId }) {
    const [now, head] = [Date.now(), base64('from before')];
    return `INSERT INTO relay VALUES (1, '${base64('s'.repeat(32))}', 1);
      INSERT INTO accounts VALUES ('${accountId}', '${identityKey}', 'hash', 0, 1);
      INSERT INTO devices VALUES (1, '${accountId}', 1, '${deviceKey}', ${registrationId}, ${now}, 7, 1, 11, 0, 0, ${now + 1e6});
      INSERT INTO presence (mailbox) VALUES (1);
      INSERT INTO signed_keys VALUES (1, 2, '${JSON.stringify(signedKey(1))}');
      INSERT INTO one_time_keys VALUES (1, 2, '${JSON.stringify(preKey(2))}');
      INSERT INTO messages VALUES (1, 7, ${now}, ${now + 1e6}, 11, ${checksumOf(null, head)}, NULL, NULL, NULL, NULL, '${head}')`;
  }

  it('opens with its accounts, keys and mail, takes more, and opens again', async () => {
    const { database, run } = await createFormat1();
    const bob = newDevice(undefined, 'bob');
    await run(rowsOf(bob));
    const first = await serve(later, { database });
    await (await join(first.transport, 'alice')).send({ ...bob, deviceId: 1 }, ['from after']);
    await first.close();

    const { transport } = await serve(later, { database });
    await Object.assign(bob, { transport, deviceId: 1 }).signIn();
    expect(textsOf((await bob.drain()).messages)).to.eql(['from before', 'from after']);
    expect(await bob.call('keyStatus')).to.include({ oneTimeKeyCount: 1, lastKeyId: 2 });
    expect(await refusalOf(join(transport, 'bob'))).to.equal('409 ACCOUNT_EXISTS');
  });

  it('is left in format 1 by a migration that fails half way', async () => {
    const { database, run } = await createFormat1();
    await run('CREATE INDEX messages_by_deadline ON messages (size)');
    expect((await errorOf(serve(later, { database }))).code).to.equal('STORE_FAILED');
    await run('DROP INDEX messages_by_deadline');
    expect((await join((await serve(later, { database })).transport, 'alice')).deviceId).to.equal(1);
  });
});
