import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Database } from '@signalapp/sqlcipher';
import { expect } from 'chai';
import { codeOf, withDevices } from '../client/groups/support.js';
import { backUp } from '../simulation/cast.js';

/** `backUpRelay()` gives a function that restores the Relay to that moment. */
async function withBackups(test: (tools: any) => unknown) {
  const folder = mkdtempSync(join(tmpdir(), 'sealstream-restore-'));
  const database = join(folder, 'relay.db');
  // A connection beside the Relay's, as an operator's would be.
  const storage: any = {
    async write(work) {
      const connection = new Database(database);
      return work({ all: (query, ...values) => connection.prepare(query).all(values) }).finally(() =>
        connection.close(),
      );
    },
  };
  try {
    await withDevices(
      (world) => {
        async function backUpRelay() {
          const restore = await backUp(storage);
          return async () => {
            const back = world.restartRelay({ downFor: '2s' });
            await world.advance('1s');
            await restore();
            await back;
            await world.advance('1m');
          };
        }
        return test({ ...world, backUpRelay });
      },
      { relay: { database } },
    );
  } finally {
    rmSync(folder, { recursive: true });
  }
}

describe('a Relay that is restored from a backup', () => {
  it('[F20] delivers a first message to a device whose prekeys were spent since', () =>
    withBackups(async ({ devices, backUpRelay, settle }) => {
      const [bob, alice, carol] = await devices('bob alice carol');
      const restore = await backUpRelay();
      await alice.send('bob', 'before');
      await settle();
      await restore();

      await carol.send('bob', 'after');
      await settle();
      expect([bob.bodies(), bob.faults]).to.eql([['before', 'after'], []]);
    }));

  it('[F20] leaves no message waiting whose handler had failed, and which only the device still has', () =>
    withBackups(async ({ device, backUpRelay, advance }) => {
      const handled: string[] = [];
      let isFailing = true;
      const onMessageDecrypted = ({ body }) => (isFailing ? Promise.reject(new Error('Not now')) : handled.push(body));
      const [alice] = [await device('alice'), await device('bob', { hooks: { onMessageDecrypted } })];
      const restore = await backUpRelay();
      await alice.send('bob', 'a');
      await advance('500ms');
      const restored = restore();
      isFailing = false;
      await restored;

      expect(handled).to.eql(['a']);
    }));

  for (const first of ['alice', 'bob']) {
    it(`[F20] gets a group's later revisions back when ${first === 'alice' ? 'its admin' : 'a member'} writes`, () =>
      withBackups(async ({ devices, group, backUpRelay, settle, advance }) => {
        const [alice, bob, carol, dave] = await devices('alice bob carol dave');
        const to = await group(alice, [bob, carol]);
        const restore = await backUpRelay();
        await alice.groups.addMembers(to.groupId, ['dave']);
        await alice.groups.removeMembers(to.groupId, ['carol']);
        await settle();
        await restore();

        await { alice, bob }[first].enqueue(to, 'hi');
        await advance('2m');
        expect([dave.bodies(), carol.bodies()]).to.eql([['hi'], []]);
        await bob.groups.leave(to.groupId);
        await settle();
        expect((await dave.groups.get(to.groupId)).members).to.eql(['alice', 'dave']);
      }));
  }

  it('[F20] gets back a group that was made since', () =>
    withBackups(async ({ devices, group, backUpRelay, advance }) => {
      const [alice, bob] = await devices('alice bob');
      const restore = await backUpRelay();
      const to = await group(alice, [bob]);
      await restore();

      await bob.enqueue(to, 'hi');
      await advance('2m');
      expect(alice.bodies()).to.eql(['hi']);
    }));

  it('[F20] has its revisions fetched by a store that kept none, before it is too late', () =>
    withBackups(async ({ devices, group, backUpRelay, settle }) => {
      const [alice, bob] = await devices('alice bob carol');
      const to = await group(alice, [bob]);
      const restore = await backUpRelay();
      await alice.groups.addMembers(to.groupId, ['carol']);
      alice.sql.run('DELETE FROM group_revisions');
      await alice.restart();
      await settle();
      await restore();

      expect((await alice.groups.removeMembers(to.groupId, ['bob'])).members).to.eql(['alice', 'carol']);
    }));

  it('[F20] rolls nobody back when the revisions are gone, and lets a member leave on their own device', () =>
    withBackups(async ({ devices, group, backUpRelay, settle }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      const to = await group(alice, [bob, carol]);
      const restore = await backUpRelay();
      await alice.groups.removeMembers(to.groupId, ['carol']);
      await settle();
      await alice.close();
      await restore();

      expect(await codeOf(bob.send(to, 'not for Carol'))).to.equal('GROUP_STATE_INVALID');
      expect((await bob.groups.get(to.groupId)).members).to.eql(['alice', 'bob']);
      await bob.groups.leave(to.groupId);
      expect(await bob.groups.get(to.groupId)).to.include({ isMember: false });
      await settle();
      expect(carol.bodies()).to.eql([]);
    }));

  it('[F20] lets a member leave when another revision has taken the number', () =>
    withBackups(async ({ devices, group, backUpRelay, settle }) => {
      const [alice, bob, carol] = await devices('alice bob carol dave erin');
      const to = await group(alice, [bob], [carol]);
      const restore = await backUpRelay();
      await carol.close();
      await alice.groups.addMembers(to.groupId, ['dave']);
      await settle();
      await Promise.all([alice.close(), bob.close()]);
      await restore();
      await carol.restart();
      await carol.groups.removeMembers(to.groupId, ['alice']);
      await bob.restart();
      await settle();

      expect((await bob.groups.get(to.groupId)).members).to.include('dave');
      expect(await codeOf(bob.send(to, 'hi'))).to.equal('GROUP_STATE_INVALID');
      await bob.groups.leave(to.groupId);
      expect(await bob.groups.get(to.groupId)).to.include({ isMember: false });
    }));
});
