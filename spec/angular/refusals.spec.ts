import { useTestBed } from './test-bed.js';
import { TestBed } from '@angular/core/testing';
import { expect } from 'chai';
import { firstValueFrom } from 'rxjs';
import { SealstreamService } from 'sealstream/angular';
import { provideSealstreamTesting, SealstreamTestingController } from 'sealstream/angular/testing';
import { inWorld } from 'sealstream/testing';
import { Script } from '../../src/angular/testing/script.js';
import { scriptedClient } from '../../src/angular/testing/scripted-client.js';
import { warningsOf } from '../store/warnings.js';

const newGroup = async (client) => (await client.groups.create({ title: 'Hike', members: ['Alice'] })).groupId;
const leftGroup = (client) => newGroup(client).then((id) => client.groups.leave(id).then(() => id));

const CALLS: Record<string, (client: any, foreignGroupId: string) => Promise<unknown>> = {
  'no recipient': (client) => client.send(undefined, 'hi'),
  'an empty name': (client) => client.send(' ', 'hi'),
  'an object for a body': (client) => client.send('alice', {}),
  'a large body': (client) => client.enqueue('alice', 'é'.repeat(65_537)),
  'an unknown option': (client) => client.send('alice', 'hi', { contenType: 'a/b' }),
  'an empty id': (client) => client.send('alice', 'hi', { clientMessageId: '' }),
  'an enqueued ephemeral': (client) => client.enqueue('alice', 'hi', { ephemeral: true }),
  'one id for two bodies': async (client) => {
    for (const body of ['a', 'a', 'b']) await client.send('alice', body, { clientMessageId: 'x' });
  },
  'an unknown group': (client) => client.send({ groupId: 'none' }, 'hi'),
  'a group that was left': async (client) => client.send({ groupId: await leftGroup(client) }, 'hi'),
  'no title': (client) => client.groups.create({ members: [] }),
  'a name for a list': (client) => client.groups.create({ title: '', members: 'alice' }),
  'too many members': (client) =>
    client.groups.create({ title: '', members: Array.from({ length: 1000 }, (_, n) => `user${n}`) }),
  'a change by no admin': (client, groupId) => client.groups.addMembers(groupId, ['alice']),
  'the removal of a stranger': async (client) => client.groups.removeMembers(await newGroup(client), ['carol']),
  'a title that is a number': async (client) => client.groups.rename(await newGroup(client), 7),
  'a new title from no admin': (client, groupId) => client.groups.rename(groupId, 'Mine'),
  'the promotion of a stranger': async (client) => client.groups.promote(await newGroup(client), ['carol']),
  'the demotion of the last admin': async (client) => client.groups.demote(await newGroup(client), ['me']),
  'a block of oneself': (client) => client.block('Me'),
  'a block of nothing': (client) => client.block(undefined),
  'the presence of nobody': (client) => firstValueFrom(client.presence('')),
  'a group id that is a number': (client) => client.groups.get(7),
  'one message for a list': (client) => client.markRead({}),
  'a message with no sender': (client) => client.markViewed([{ clientMessageId: 'x' }]),
  'a message for its id': (client) => client.discard({}),
  'the safety number of nobody': (client) => client.safetyNumber(''),
  'trust in no change': (client) => client.trustIdentity({ account: 'alice', safetyNumber: '1' }),
  'the rejection of nothing': (client) => client.rejectIdentity(undefined),
  'a device id that is text': (client) => client.devices.remove('2'),
  'the status of no id': (client) => firstValueFrom(client.sendStatus(7)),
  'a handler that is none': (client) => firstValueFrom(client.consume('save')),
  'a send after close': (client) => client.close().then(() => client.send('alice', 'hi')),
};

async function refusals(client, foreignGroupId) {
  const codes = {};
  for (const [name, call] of Object.entries(CALLS))
    codes[name] = await call(client, foreignGroupId).then(
      () => 'accepted',
      ({ code }) => code,
    );
  return codes;
}

describe('The Angular double', () => {
  useTestBed();

  it('refuses what a real client refuses, with the same codes', async () => {
    const real = await inWorld(async ({ client, advance }) => {
      const [alice, me] = [await client('alice'), await client('me')];
      const { groupId } = await alice.groups.create({ title: 'Hers', members: ['me'] });
      await advance('1s');
      return refusals(me, groupId);
    });
    const script = new Script('me');
    const hers = { groupId: 'hers', title: 'Hers', members: ['alice', 'me'], admins: ['alice'], isMember: true };
    script.setGroup(hers);

    expect(Object.values(real)).not.to.include('accepted');
    expect(await refusals(scriptedClient(script), 'hers')).to.eql(real);
  });

  it('lets a component answer a group that the test only delivered from', async () => {
    TestBed.configureTestingModule({ providers: [provideSealstreamTesting()] });
    const controller = TestBed.inject(SealstreamTestingController);
    void controller.receive('alice', 'hi', { groupId: 'hike' });
    await TestBed.inject(SealstreamService).send({ groupId: 'hike' }, 'hello');
    expect(controller.sent).to.have.length(1);
  });

  it('warns of an unknown option', async () => {
    const warnings = await warningsOf(() => provideSealstreamTesting({ acount: 'bob' } as any));
    expect(warnings.join()).to.contain('provideSealstreamTesting ignores the unknown option "acount"');
  });
});
