import { expect } from 'chai';
import { firstValueFrom, lastValueFrom, map, merge } from 'rxjs';
import { accountIdOf } from 'sealstream/relay';
import { codeOf, failureOf, withDevices } from '../groups/support.js';
import { smallRelay } from '../small-relay.js';

const SHARING = { sharePresence: true };

const withWatches = (test, options?) =>
  withDevices((world) => {
    const watch = (watcher, account) => world.record(watcher.presence(account).pipe(map(({ state }) => state))).values;
    return test({ ...world, watch });
  }, options);

describe('[U2] presence', () => {
  it('is shown only to accounts that were sent a direct message', () =>
    withWatches(async ({ device, devices, group, settle, watch }) => {
      const bob = await device('bob', SHARING);
      const [friend, writer, member, typedTo, cancelled, quiet] = await devices(
        'friend writer member typed cancelled quiet',
      );
      const seen = [friend, writer, member, typedTo, cancelled].map((watcher) => watch(watcher, 'bob'));
      await writer.send('bob', 'hi');
      const { clientMessageId } = await bob.send(await group(bob, [member]), 'to all', { requestReceipt: false });
      const { sends } = bob.tables();
      expect(Buffer.from(sends.payload(sends.find(clientMessageId).serial)).toString())
        .to.include('to all')
        .and.not.to.include('secret');
      await bob.markRead(bob.got);
      await bob.react(bob.got[0], '👍');
      await bob.send('typed', 'typing', { ephemeral: true });
      await Promise.all([bob.enqueue('cancelled', 'oops', { clientMessageId: 'x' }), bob.cancel('x')]);
      await Promise.all([bob.send('friend', 'hi'), quiet.send('friend', 'hi')]);
      await bob.block('somebody');
      await settle();

      expect([seen[0].at(-1), ...seen.slice(1)]).to.eql(['online', ...Array(4).fill(['unknown'])]);
      const others = ['quiet', 'nobody'].map((account) => watch(friend, account));
      await settle();
      expect(others).to.eql([['unknown'], ['unknown']]);
    }));

  it('rounds lastSeenAt to the minute, replays, and changes at no cost to either store', () =>
    withWatches(async ({ device, settle, advance, record, traffic, wallNow, offline, watch }) => {
      const [alice, bob] = [await device('alice'), await device('bob', SHARING)];
      const start = wallNow();
      await bob.send('alice', 'hi');
      const states = watch(alice, 'bob');
      await advance('150s');
      const changes = () => [alice, bob].map(({ sql }) => sql.get('SELECT total_changes() AS n').n);
      const [before, posts] = [changes(), record(traffic({ route: ['delivery', 'sealed', 'keys'] }))];
      const online = offline('bob');
      await settle();
      expect(await firstValueFrom(alice.presence('bob'))).to.eql({ state: 'offline', lastSeenAt: start + 120_000 });
      online();
      await advance('40s');
      expect([states, changes(), posts.values]).to.eql([['online', 'offline', 'online'], before, []]);
    }));

  it('[U1] is hidden from a blocked account, by whichever device blocks, and stays with the others', () =>
    withWatches(async ({ device, devices, link, settle, watch }) => {
      const [phone, [alice, mallory]] = [await device('bob', SHARING), await devices('alice mallory')];
      const laptop = await link(phone);
      for (const to of ['alice', 'mallory']) await phone.send(to, 'hi');
      await phone.stop();
      await settle();
      const [atAlice, atMallory] = [watch(alice, 'bob'), watch(mallory, 'bob')];
      await settle();

      await laptop.block('mallory');
      await settle();
      phone.startRelaySubscription();
      await settle();
      await phone.send('mallory', 'stop it');
      await settle();
      expect([atAlice.at(-1), atMallory]).to.eql(['online', ['offline', 'unknown']]);
      await laptop.unblock('mallory');
      await settle();
      expect(atMallory.at(-1)).to.equal('online');
    }));

  it('[U1] reaches a contact whose first message waited while the secret was replaced', () =>
    withWatches(async ({ device, advance, offline, watch }) => {
      const [alice, bob] = [await device('alice'), await device('bob', SHARING)];
      offline('bob', '5s');
      await bob.enqueue('alice', 'hi');
      await bob.block('mallory');
      const states = watch(alice, 'bob');
      await advance('1m');
      expect(states.at(-1)).to.equal('online');
    }));

  it('follows the option through restarts, for earlier contacts and those of other devices too', () =>
    withWatches(async ({ devices, link, settle, watch }) => {
      const [alice, carol, bob] = await devices('alice carol bob');
      const laptop = await link(bob);
      await Promise.all([bob.send('alice', 'hi'), laptop.send('carol', 'hi')]);
      await settle();
      const seen = [watch(alice, 'bob'), watch(carol, 'bob')];
      for (const sharePresence of [false, true, false]) await bob.restart({ sharePresence }).then(settle);
      expect(seen).to.eql(Array(2).fill(['unknown', 'online', 'unknown']));
    }));

  it("is seen by a contact's new device, and not by the next holder of their name", () =>
    withWatches(async ({ device, link, settle, watch }) => {
      const [alice, bob] = [
        await device('alice'),
        await device('bob', { ...SHARING, identityPolicy: 'trust-and-report' }),
      ];
      await bob.send('alice', 'hi');
      await settle();
      const atLaptop = watch(await link(alice), 'bob');
      await settle();
      const next = await device('alice');
      await next.send('bob', 'hello');
      await settle();
      await bob.block('mallory');
      const atNext = watch(next, 'bob');
      await settle();
      expect([atLaptop, bob.bodies(), atNext]).to.eql([['online'], ['hello'], ['unknown']]);
    }));

  it('is not given to the next holder of a name by a device that never met the first', () =>
    withWatches(async ({ device, link, accounts, settle, watch }) => {
      const [alice, phone] = [await device('alice'), await device('bob')];
      const laptop = await link(phone);
      await phone.send('alice', 'hi');
      await alice.deleteAccount();
      await accounts.freeName('alice');
      const stranger = await device('alice');
      await laptop.restart(SHARING);
      await stranger.send('bob', 'hello');
      await settle();
      await laptop.block('mallory');
      const states = watch(stranger, 'bob');
      await settle();
      expect(states).to.eql(['unknown']);
    }));

  it('sends a contact only the latest secret, and again after their mailbox was full', () =>
    withWatches(
      async ({ device, settle, advance, watch, record, traffic }) => {
        const [alice, bob] = [await device('alice'), await device('bob', SHARING)];
        await bob.send('alice', 'hi');
        await settle();
        await alice.stop();
        for (const body of ['a', 'b']) await bob.send('alice', body);
        const posts = record(traffic({ client: 'bob', route: ['delivery', 'sealed'] }));
        await Promise.all(['x', 'y', 'z'].map((name) => bob.block(name)));
        await settle();
        expect(posts.values.flatMap(({ body }) => body.posts)).to.have.length(1);

        alice.startRelaySubscription();
        const states = watch(alice, 'bob');
        await advance('1h');
        expect([states, bob.faults]).to.eql([['unknown', 'online'], []]);
      },
      { relay: { limits: { mailboxMessages: 2 } } },
    ));

  it('costs 500 watches one frame each way, and fails only those past the cap', () =>
    withWatches(
      async ({ device, settle, record, traffic }) => {
        const alice = await device('alice');
        const names = Array.from({ length: 501 }, (_, index) => `user${index}`);
        const presence = { secret: Buffer.alloc(16).toString('base64'), version: 0 };
        for (const name of names)
          alice.tables().contacts.set({ accountId: accountIdOf(name), identityKey: '', presence });
        const frames = record(traffic({ route: ['frame/watch', 'frame/presence', 'mailbox/connect'] }));
        let answers = 0;
        const watching = merge(...names.slice(0, 500).map((name) => alice.presence(name))).subscribe(() => answers++);
        await settle();
        expect([answers, frames.values.map(({ route }) => route).slice(-2)]).to.eql([
          500,
          ['frame/watch', 'frame/presence'],
        ]);
        expect(frames.values.filter(({ route }) => route !== 'mailbox/connect')).to.have.length(2);

        const refusal = await failureOf(firstValueFrom(alice.presence('user500')));
        expect([refusal.code, watching.closed]).to.eql(['TOO_MANY_WATCHES', false]);
        expect(refusal.message).to.include('500');
        watching.unsubscribe();
        expect(await firstValueFrom(alice.presence('user500'))).to.eql({ state: 'unknown' });
      },
      { relay: { limits: { deviceWatches: 500 } } },
    ));

  it('is unknown to a stopped client, completes at close(), and names what is wrong', () =>
    withWatches(async ({ device, settle, wallNow }) => {
      const bob = await device('bob', { autoStart: false });
      const last = lastValueFrom(bob.presence('alice'));
      expect(await codeOf(firstValueFrom(bob.presence(7)))).to.equal('INVALID_ARGUMENT');
      await bob.close();
      expect(await last).to.eql({ state: 'unknown' });
      expect(await lastValueFrom(merge(bob.presence('alice'), bob.blocked$), { defaultValue: 'none' })).to.equal(
        'none',
      );

      const custom = await device('carol', { relay: smallRelay(wallNow).relay, deviceName: 'Phone', ...SHARING });
      await settle();
      expect([await codeOf(firstValueFrom(custom.presence('alice'))), await codeOf(custom.deleteAccount())]).to.eql([
        'UNSUPPORTED',
        'UNSUPPORTED',
      ]);
      expect(custom.faults).to.eql(['UNSUPPORTED', 'UNSUPPORTED']);
    }));
});
