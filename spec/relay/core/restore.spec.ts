import { execFileSync } from 'node:child_process';
import { copyFileSync } from 'node:fs';
import { join as joinPath } from 'node:path';
import { Database } from '@signalapp/sqlcipher';
import { expect } from 'chai';
import { createDatabase } from '../support/engines.js';
import { createGroup } from '../support/groups.js';
import { cleanUps, serve, temporaryFolder } from '../support/server.js';
import { base64, join, preKey, refusalOf } from '../support/wire-client.js';

describe('A Relay that is restored from a backup', () => {
  const later = cleanUps();
  const [pgCtlPath] = JSON.parse(process.env.TEST_POSTGRES_CONTROL ?? '[]');
  let database, backup, relay, alice, bob;

  const transport = (...request) => relay.transport(...request);
  const postgres = (program, ...args) => execFileSync(joinPath(pgCtlPath, '..', program), args);

  function backUp() {
    if (pgCtlPath) return postgres('pg_dump', '--format=custom', `--file=${backup}`, database);
    const db = new Database(database);
    db.exec(`VACUUM INTO '${backup}'`);
    db.close();
  }

  /** In the place of the database, which is the hardest to notice. */
  function restore() {
    if (pgCtlPath) postgres('pg_restore', '--clean', `--dbname=${database}`, backup);
    else copyFileSync(backup, database);
  }

  async function restart(meanwhile = () => {}) {
    await relay.close();
    meanwhile();
    relay = await serve(later, { database });
  }

  const claim = async () =>
    (await alice.call('claimKeys', { accounts: [{ accountId: bob.accountId }], oneTime: true })).accounts[0].devices[0];

  beforeEach(async () => {
    const folder = temporaryFolder(later);
    [database, backup] = [
      pgCtlPath ? await createDatabase() : joinPath(folder, 'relay.db'),
      joinPath(folder, 'backup'),
    ];
    relay = await serve(later, { database });
    [alice, bob] = [await join(transport, 'alice'), await join(transport, 'bob', { oneTimeKeys: [2, 3].map(preKey) })];
  });

  it('[F20] hands out no one-time key of the backup, though a mere restart keeps them', async () => {
    backUp();
    await restart();
    expect((await claim()).oneTimeKey.keyId).to.equal(2);
    await restart(restore);
    expect(await claim())
      .to.deep.include({ signedKey: bob.signedKey })
      .and.not.have.property('oneTimeKey');
    await bob.call('uploadKeys', { oneTimeKeys: [preKey(4)] });
    await restart();
    expect((await claim()).oneTimeKey.keyId).to.equal(4);
  });

  it("[F20] tells members how far it has a group, and takes everybody's lost revisions from an admin", async () => {
    const [carol, dave] = [await join(transport, 'carol'), await join(transport, 'dave')];
    const { groupId, change } = await createGroup(alice, [bob, carol]);
    const lost = [
      [alice, { added: [dave], promoted: [dave] }],
      [bob, { removed: [bob] }],
      [dave, { removed: [carol] }],
    ];
    backUp();
    for (const [at, [author, lists]] of lost.entries()) await change(author, at + 2, lists);
    await restart(restore);

    expect(await alice.call('groupHistory', { groupId, after: 4 })).to.eql({ revisions: [], more: false, head: 1 });
    expect(await refusalOf(change(alice, 5, { removed: [dave] }))).to.equal('409 GROUP_CONFLICT');
    for (const [at, [, lists]] of [...lost.entries(), ...lost.entries()]) await change(alice, at + 2, lists);
    const { revisions } = await dave.call('groupHistory', { groupId, after: 1 });
    expect(revisions.map(({ revision }) => revision)).to.eql(['r2', 'r3', 'r4'].map(base64));
    expect((await dave.call('endorseGroup', { groupId })).members).to.have.members([alice.accountId, dave.accountId]);
  });

  it('[F20] says that it does not know a device that came later, rather than that it was removed', async () => {
    backUp();
    const laptop = await bob.link();
    await restart(restore);
    expect(await refusalOf(laptop.pull())).to.equal('401 UNAUTHORIZED');
  });
});
