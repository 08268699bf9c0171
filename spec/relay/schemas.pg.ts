import { once } from 'node:events';
import { expect } from 'chai';
import pg from 'pg';
import { createDatabase } from './support/engines.js';
import { cleanUps, connect, serve } from './support/server.js';
import { join, postTo, textsOf } from './support/wire-client.js';

describe('Two Relays in different schemas of one PostgreSQL database', () => {
  const later = cleanUps();
  let admin, database;
  beforeEach(async () => {
    database = await createDatabase();
    admin = new pg.Client(database);
    await admin.connect();
    later(() => admin.end());
    await admin.query('CREATE SCHEMA one; CREATE SCHEMA two');
  });

  /** Each has the same names, and so the same mailbox numbers. */
  async function relayIn(schema) {
    const { url, transport } = await serve(later, { database: `${database}?options=-csearch_path%3D${schema}` });
    const [alice, bob] = [await join(transport, 'alice'), await join(transport, 'bob')];
    const type = (text) => alice.post(postTo(bob, text, { ephemeral: true }));
    return { url, bob, type, socket: await connect(url, bob) };
  }

  it("[F26] neither stop each other's sockets nor get each other's messages, even with one secret", async () => {
    const one = await relayIn('one');
    await (await serve(later, { database: `${database}?options=-csearch_path%3Dtwo` })).close();
    await admin.query('UPDATE two.relay SET secret = (SELECT secret FROM one.relay)');
    const two = await relayIn('two');
    await two.type('for two');
    await connect(two.url, two.bob);
    expect(await two.socket.closed).to.equal(4409);
    await one.type('for one');
    expect(textsOf(await Promise.race([one.socket.ephemerals(1), one.socket.closed]))).to.eql(['for one']);
  });

  it('[F26] show nothing to a role that has learned the channel, and ignore what it says there', async () => {
    const { type, socket } = await relayIn('one');
    const { rows } = await admin.query(`SELECT query FROM pg_stat_activity
      WHERE datname = current_database() AND query LIKE 'LISTEN%'`);
    await admin.query(rows[0].query);
    const [[{ channel, payload }]] = await Promise.all([once(admin, 'notification'), type('typing')]);
    expect(payload + Buffer.from(payload.split(' ')[2], 'base64')).not.to.match(/ephemeral|envelope/);

    const forged = JSON.stringify([{ type: 'revoked', mailboxes: [1, 2] }]);
    for (const text of [`id 0 ${forged}`, `id 0 ${btoa(forged)}`, '', 'id 3 unfinished']) {
      await admin.query('SELECT pg_notify($1, $2)', [channel, text]);
    }
    await type('still typing');
    expect(textsOf(await Promise.race([socket.ephemerals(2), socket.closed]))).to.eql(['typing', 'still typing']);
  });
});
