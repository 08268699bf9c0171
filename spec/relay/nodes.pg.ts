import { execFileSync } from 'node:child_process';
import { join as joinPath } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { expect } from 'chai';
import pg from 'pg';
import { createDatabase } from './support/engines.js';
import { spawnRelay } from './support/process.js';
import { cleanUps, connect, serve, temporaryFolder } from './support/server.js';
import { call, errorOf, join, numbered, postTo, refusalOf, textsOf } from './support/wire-client.js';

const [pgCtlPath, pgCtlArgs, pgCtlOptions] = JSON.parse(process.env.TEST_POSTGRES_CONTROL ?? '[]');
const pgCtl = (...args) => execFileSync(pgCtlPath, [...pgCtlArgs, ...args], pgCtlOptions);

describe('Two Relay nodes on PostgreSQL', () => {
  const later = cleanUps();
  let database, one, two, alice, bob;
  beforeEach(async () => {
    database = await createDatabase();
    [one, two] = await Promise.all([serve(later, { database }), serve(later, { database })]);
    [alice, bob] = [await join(one.transport, 'alice'), await join(two.transport, 'bob')];
  });

  async function administer() {
    const client = new pg.Client(database).on('error', () => {});
    await client.connect();
    later(() => client.end());
    return client;
  }

  async function until(isSo) {
    while (!(await isSo())) await pause(20);
  }

  it('share their keys, and carry mail, receipts and large ephemeral messages between them', async () => {
    const [sender, receiver] = [await connect(two.url, alice), await connect(two.url, bob, { acknowledging: true })];
    const post = postTo(bob, 'hi', { relayReceipt: true });
    const large = 'typing'.repeat(40_000);
    await alice.post(post, postTo(bob, large, { ephemeral: true }));
    expect(alice.trustRoot).to.equal(bob.trustRoot);
    expect(textsOf(await receiver.messages(1))).to.eql(['hi']);
    expect(textsOf(await receiver.ephemerals(1))).to.eql([large]);
    expect((await sender.receipts(1))[0].messageIds).to.eql([post.key]);
  });

  it("replace and revoke each other's sockets", async () => {
    const laptop = await bob.link();
    await alice.send([bob, laptop], ['hi']);
    const older = await connect(two.url, laptop);
    await older.messages(1);
    const newer = await connect(one.url, laptop);
    expect(await older.closed).to.equal(4409);
    await bob.call('removeDevice', { deviceId: laptop.deviceId });
    expect(await refusalOf(call(one.transport, 'pull', {}, laptop.token))).to.equal('403 DEVICE_REVOKED');
    expect(await newer.closed).to.equal(4403);
  });

  it('[U3] [U4] carry presence and a suspension between them', async () => {
    const secret = Buffer.alloc(16).toString('base64');
    const [watcher, watched] = [await connect(one.url, alice), await connect(two.url, bob)];
    watcher.ws.send(JSON.stringify({ type: 'watch', add: [{ accountId: bob.accountId, secret }], remove: [] }));
    await watcher.presence(1);
    watched.ws.send(JSON.stringify({ type: 'share-presence', secret, version: 0 }));
    await watcher.presence(2);
    await one.accounts.suspend('bob');
    expect([await watched.closed, await refusalOf(bob.pull())]).to.eql([4423, '423 ACCOUNT_SUSPENDED']);
    await two.accounts.remove('bob');
    expect((await watcher.presence(3)).map(({ state }) => state)).to.eql(['unknown', 'online', 'unknown']);
  });

  it('let no cursor or socket skip a message under concurrent commits, and never deadlock', async () => {
    const laptop = await bob.link();
    const socket = await connect(one.url, laptop, { acknowledging: true });
    const senders = await Promise.all(numbered(8).map((name, at) => join([one, two][at % 2].transport, name)));
    let isSending = true;
    const sending = senders.map(async (sender, at) => {
      for (const text of numbered(40)) {
        const posts = [[bob, laptop], alice].map((to) => postTo(to, sender.account + text, { relayReceipt: true }));
        await sender.post(...(at % 2 ? posts.reverse() : posts));
      }
    });
    const allSent = Promise.all(sending).finally(() => (isSending = false));

    const pulled: string[] = [];
    for (let cursor, more = true; more;) {
      more = isSending;
      const page = await bob.pull(cursor);
      await alice.drain();
      pulled.push(...textsOf(page.messages));
      cursor = page.nextCursor ?? cursor;
      more ||= page.retainedWork;
    }
    await allSent;
    expect(pulled).to.have.members(senders.flatMap(({ account }) => numbered(40).map((text) => account + text)));
    expect(textsOf(await socket.messages(320))).to.eql(pulled);
  });

  it('lose nothing when one is killed in the middle of a drain', async () => {
    const doomed = await spawnRelay(later, ['--database', database]);
    await alice.send(bob, numbered(2000));
    const before = await connect(doomed.url, bob, { acknowledging: true });
    await before.messages(500);
    await Promise.all([doomed.kill(), before.closed]);
    const after = await bob.drain();
    expect(before.received).to.have.length.below(2000);
    expect([...new Set(textsOf([...before.received, ...after.messages]))]).to.eql(numbered(2000));
  });

  it('[S8] lose nothing when PostgreSQL crashes, say so meanwhile, and catch their sockets up', async () => {
    await (await administer()).query(`ALTER DATABASE ${database.split('/').pop()} SET synchronous_commit = off`);
    alice.transport = (await serve(later, { database })).transport;
    const idle = await connect(two.url, alice);
    await alice.send(bob, numbered(300));
    const health = async ({ transport }) => (await transport('GET', '/healthz')).status;

    pgCtl('--mode=immediate', 'stop');
    try {
      expect(await refusalOf(alice.send(bob, ['refused']))).to.equal('503 RELAY_UNAVAILABLE');
      expect(await health(one)).to.equal(503);
    } finally {
      pgCtl('start');
    }

    await until(async () => (await health(two)) === 200);
    await bob.send(alice, ['back']);
    expect(textsOf((await bob.drain()).messages)).to.eql(numbered(300));
    expect(textsOf(await idle.messages(1))).to.eql(['back']);
  });

  it('catch up with the mail and the removals that they missed while not listening', async () => {
    const laptop = await alice.link();
    await bob.send([alice, laptop], ['first']);
    const [kept, removed] = [await connect(two.url, alice), await connect(two.url, laptop)];
    await Promise.all([kept.messages(1), removed.messages(1)]);
    const admin = await administer();
    const { rowCount } = await admin.query(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity
      WHERE datname = current_database() AND query LIKE 'LISTEN%'`);
    await alice.call('removeDevice', { deviceId: laptop.deviceId });
    await bob.send(alice, ['missed']);
    expect([rowCount, await removed.closed]).to.eql([2, 4403]);
    expect(textsOf(await kept.messages(2))).to.eql(['first', 'missed']);
  });

  it('answer DELIVERY_UNCERTAIN when the connection dies in a commit, after which a repeat is safe', async () => {
    const admin = await administer();
    await admin.query(`CREATE FUNCTION die() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(1); RETURN NULL; END';
      CREATE CONSTRAINT TRIGGER die AFTER INSERT ON messages INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION die()`);
    const post = postTo(bob, 'hi');
    expect(await refusalOf(alice.post(post))).to.equal('503 DELIVERY_UNCERTAIN');
    await admin.query('DROP TRIGGER die ON messages');
    await alice.post(post);
    expect(textsOf((await bob.pull()).messages)).to.eql(['hi']);
  });

  it('are restored from pg_dump', async () => {
    await alice.send(bob, ['kept']);
    const [restored, file] = [await createDatabase(), joinPath(temporaryFolder(later), 'relay.dump')];
    execFileSync(joinPath(pgCtlPath, '../pg_dump'), ['--format=custom', `--file=${file}`, database]);
    execFileSync(joinPath(pgCtlPath, '../pg_restore'), [`--dbname=${restored}`, file]);
    bob.transport = (await serve(later, { database: restored })).transport;
    expect(textsOf((await bob.pull()).messages)).to.eql(['kept']);
  });

  it('refuse a newer schema, and name a missing database without its password', async () => {
    await (await administer()).query('INSERT INTO relay_schema VALUES (99)');
    expect((await errorOf(serve(later, { database }))).code).to.equal('STORE_VERSION');
    const { code, message } = await errorOf(serve(later, { database: `${database.replace('@', ':hunter2@')}_gone` }));
    expect(`${code} ${message}`)
      .to.match(/^STORE_FAILED .*does not exist/)
      .and.not.include('hunter2');
  });
});
