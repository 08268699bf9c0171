import { expect } from 'chai';
import { failureOf, withDevices } from './support.js';

const POSTS = ['sealed', 'delivery'];

/** Rewrites what the Relay says of each post on a route. */
const answering = (intercept, route, fields) =>
  intercept({ client: 'alice', route }, async (_, forward) => {
    const { body } = await forward();
    const rewrite = (result) => (result.refused?.code ? result : { ...result, ...fields });
    return { body: body.results ? { results: body.results.map(rewrite) } : rewrite(body) };
  });

describe('Sending to a group', () => {
  it('[G1] [S5] reaches every device with one sealed post, and counts neither pre-messages nor our own devices', () =>
    withDevices(async ({ devices, link, group, settle, record, traffic, intercept, wallNow }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      const [alices, bobs] = [await link(alice), await link(bob)];
      const to = await group(alice, [bob, carol]);
      answering(intercept, ['sealed/send', 'delivery/send'], { duplicate: undefined, expiresAt: 1 });

      const result = await alice.send(to, 'one');
      expect(result).to.include({ recipientDeviceCount: 3, duplicate: false, expiresAt: wallNow() + 30 * 86_400_000 });
      await settle();
      const requests = record(traffic({ client: alice.client }));
      await alice.send(to, new Uint8Array([0, 255]));
      expect(requests.values.map(({ route, headers }) => [route, headers.authorization])).to.eql([
        ['sealed/group', undefined],
      ]);
      await settle();

      for (const device of [alices, bob, bobs, carol]) {
        expect([device.bodies(), device.faults]).to.eql([['one', new Uint8Array([0, 255])], []]);
        expect(device.got[0]).to.include({ ...to, id: result.id, arrivedSealed: true });
        expect(device.got[0].sentTo).to.equal(device === alices ? to.groupId : undefined);
      }
      expect(alice.got).to.eql([]);
    }));

  it('[G1] [S2] combines the shared post with the own post of a member whose devices changed', () =>
    withDevices(async ({ devices, link, group, settle, intercept }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      const to = await group(alice, [bob, carol]);
      const cases = [
        [{ duplicate: true, expiresAt: 5 }, { duplicate: true, expiresAt: 9 }, [true, 5]],
        [{ duplicate: true, expiresAt: 9 }, { duplicate: false, expiresAt: 5 }, [false, 5]],
        [{ duplicate: false, expiresAt: undefined }, { duplicate: true, expiresAt: 5 }, [false, undefined]],
        [{ duplicate: true, expiresAt: 9 }, { duplicate: undefined, expiresAt: 5 }, [undefined, 5]],
      ];
      for (const [index, [shared, own, expected]] of cases.entries()) {
        await alice.send(to, 'everybody holds the key');
        const added = await link(bob);
        const undo = [
          answering(intercept, 'sealed/group', shared),
          answering(intercept, ['sealed/send', 'delivery/send'], own),
        ];
        const { duplicate, expiresAt, recipientDeviceCount } = await alice.send(to, `case ${index}`);
        undo.forEach((end) => end());
        await settle();
        expect([duplicate, expiresAt, recipientDeviceCount]).to.eql([...(expected as []), 3 + index]);
        expect(added.bodies()).to.eql([`case ${index}`]);
      }
      for (const device of [bob, carol]) expect([device.got.length, device.faults]).to.eql([8, []]);
    }));

  it('[G2] calls a repeated fan-out a duplicate, even though a full mailbox stored no copy', () =>
    withDevices(
      async ({ devices, group, settle, intercept, record, traffic }) => {
        const [alice, bob, carol] = await devices('alice bob carol', { deliveryReceipts: 'off' });
        const to = await group(alice, [bob, carol]);
        await alice.send(to, 'one');
        await settle();
        await carol.stop();
        for (let count = 0; count < 5; count++) await bob.send('carol', 'filler');
        const posts = record(traffic({ route: 'sealed/group' }));

        intercept({ route: 'sealed/group', times: 1 }, 'response-lost');
        expect(await failureOf(alice.send(to, 'two', { clientMessageId: 'two' }))).to.include({ pending: true });
        expect(await alice.send(to, 'two', { clientMessageId: 'two' })).to.deep.include({
          duplicate: true,
          recipientDeviceCount: 1,
          skipped: [{ account: 'carol', code: 'MAILBOX_FULL' }],
        });
        expect(posts.values[1].body).to.eql(posts.values[0].body);

        carol.startRelaySubscription();
        await settle();
        expect(await alice.send(to, 'three')).not.to.have.property('skipped');
        await settle();
        expect(bob.bodies()).to.eql(['one', 'two', 'three']);
        expect(carol.bodies().filter((body) => body !== 'filler')).to.eql(['one', 'three']);
      },
      { relay: { limits: { mailboxMessages: 5 } } },
    ));

  it('skips a member whose full mailbox refuses the pre-message, and hands them the key later', () =>
    withDevices(
      async ({ devices, group, settle }) => {
        const [alice, bob, carol] = await devices('alice bob carol');
        const to = await group(alice, [bob, carol]);
        await carol.stop();
        for (let count = 0; count < 5; count++) await bob.send('carol', 'filler');
        expect((await alice.send(to, 'one')).skipped).to.eql([{ account: 'carol', code: 'MAILBOX_FULL' }]);
        carol.startRelaySubscription();
        await settle();
        await alice.send(to, 'two');
        await settle();
        expect([bob.bodies(), carol.bodies().slice(5), carol.faults]).to.eql([['one', 'two'], ['two'], []]);
      },
      { relay: { limits: { mailboxMessages: 5 } } },
    ));

  for (const [sealedSender, routes, arrivedSealed] of [
    ['preferred', ['delivery/send', 'sealed/group'], true],
    ['required', ['sealed/send', 'sealed/group'], true],
    ['disabled', ['delivery/send'], false],
  ] as const) {
    it(`[S5] with sealedSender '${sealedSender}', reaches strangers over ${routes.join(' and ')}`, () =>
      withDevices(async ({ devices, link, settle, record, traffic }) => {
        const [alice, bob, carol] = await devices('alice bob carol', { sealedSender });
        const bobs = await link(bob, { sealedSender });
        const { groupId } = await alice.groups.create({ title: '', members: ['bob', 'carol'] });
        await settle();
        const requests = record(traffic({ client: 'carol', route: POSTS }));
        const receipts = record(carol.receipts$);
        expect(await carol.send({ groupId }, 'hi')).to.include({ recipientDeviceCount: 3, duplicate: false });
        await settle();

        const used = requests.values.map(({ route }) => route);
        expect(used).to.include.members(routes);
        if (sealedSender !== 'preferred') expect(routes).to.include.members(used);
        for (const { got, faults } of [alice, bob, bobs])
          expect([got.map((message) => message.arrivedSealed), faults]).to.eql([[arrivedSealed], []]);
        expect(receipts.values.filter(({ kind }: any) => kind === 'delivered')).to.have.length(3);
        expect(carol.faults).to.eql([]);
      }));
  }

  it('gets receipts from each device, and deletes the plaintext when all have confirmed', () =>
    withDevices(async ({ devices, link, group, settle, record }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      await link(bob);
      const to = await group(alice, [bob, carol]);
      const [receipts, status] = [record<any>(alice.receipts$), record<any>(alice.sendStatus('m'))];
      const plaintexts = () =>
        alice.sql.all("SELECT 1 FROM sends JOIN payloads USING (serial) WHERE client_message_id = 'm'");
      await carol.stop();
      await alice.send(to, 'hi', { clientMessageId: 'm' });
      await settle();
      expect(plaintexts()).to.have.length(1);
      carol.startRelaySubscription();
      await settle();
      await carol.markRead(carol.got);
      await settle();

      expect(receipts.values.map(({ kind, from }) => `${kind} ${from.account}.${from.deviceId}`)).to.have.members([
        'delivered bob.1',
        'delivered bob.2',
        'delivered carol.1',
        'read carol.1',
      ]);
      expect(status.values.map(({ state }) => state)).to.eql(['pending', 'sent', 'delivered', 'read']);
      expect(plaintexts()).to.eql([]);
    }));

  for (const route of ['groups/endorse', 'delivery/send', 'sealed/group']) {
    it(`delivers once, in order, when the sender dies after the Relay has answered ${route}`, () =>
      withDevices(async ({ devices, group, intercept, crash, settle }) => {
        const [alice, bob, carol] = await devices('alice bob carol');
        const to = await group(alice, [bob, carol]);
        intercept({ client: 'alice', route, times: 1 }, async (_, forward) => {
          await forward();
          crash(alice.client);
        });
        await Promise.all([alice.enqueue(to, 'one'), alice.enqueue(to, 'two')]);
        await settle();
        await Promise.all([alice.restart(), bob.restart()]);
        await alice.send(to, 'three');
        await settle();
        for (const device of [bob, carol])
          expect([device.bodies(), device.faults]).to.eql([['one', 'two', 'three'], []]);
      }));
  }

  it('shows one copy when the answer is lost and the group changes before the repeat', () =>
    withDevices(async ({ devices, group, intercept, advance, settle }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      const to = await group(alice, [bob, carol]);
      const mend = intercept({ route: 'sealed/group' }, 'response-lost');
      await alice.enqueue(to, 'one');
      await settle();
      await alice.groups.removeMembers(to.groupId, ['bob']);
      mend();
      await advance('1m');
      await alice.send(to, 'two');
      await settle();
      expect([bob.bodies(), carol.bodies(), carol.faults]).to.eql([['one'], ['one', 'two'], []]);
    }));

  it('[K4] sends an ephemeral message to the connected members, pairwise, and stores nothing', () =>
    withDevices(async ({ devices, link, group, settle, record }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      const bobs = await link(bob);
      const to = await group(alice, [bob, carol]);
      const seen = [bob, bobs, carol].map((device) => record<any>(device.ephemeral$));
      await carol.stop();
      const result = await alice.send(to, 'typing', { ephemeral: true });
      carol.startRelaySubscription();
      await settle();

      expect(result).not.to.have.any.keys('duplicate', 'expiresAt', 'skipped');
      expect(seen.map(({ values }) => values.map(({ groupId }) => groupId))).to.eql([[to.groupId], [to.groupId], []]);
      expect([bob.got, alice.sql.all('SELECT 1 FROM sender_keys')]).to.eql([[], []]);
    }));

  for (const seed of [1, 2, 3]) {
    it(`gives every device each message once, through random faults and changes (seed ${seed})`, () =>
      withDevices(
        async ({ devices, link, group, randomFaults, advance }) => {
          const [alice, bob, carol] = await devices('alice bob carol dave');
          const all = [alice, bob, carol, await link(bob)];
          const groups = [await group(alice, [bob, carol]), await group(bob, [alice, carol])];
          const sent: any[] = [];
          const calm = randomFaults({ rate: 0.15 });
          for (let round = 0; round < 16; round++) {
            const sender = all[round % 4];
            await sender.enqueue(groups[round % 3 === 0 ? 1 : 0], `m${round}`);
            sent.push({ sender, body: `m${round}` });
            const change = round % 8 === 2 ? 'addMembers' : round % 8 === 6 && 'removeMembers';
            if (change) await alice.groups[change](groups[0].groupId, ['dave']).catch(() => undefined);
            await advance('2s');
          }
          calm();
          await advance('10m');
          for (const device of all)
            expect(device.bodies()).to.have.members(
              sent.filter(({ sender }) => sender !== device).map(({ body }) => body),
            );
        },
        { seed },
      ));
  }
});
