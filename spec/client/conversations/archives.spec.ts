import { expect } from 'chai';
import { createDecipheriv, scryptSync } from 'node:crypto';
import { fileOf, isWhole } from '../attachments/support.js';
import {
  codeOf,
  comparable,
  current,
  entries,
  exported,
  imported,
  PASSPHRASE,
  texts,
  unread,
  withHistories,
} from './support.js';

const HEADER_BYTES = 37;

/** Reads an archive as the manual describes it, with none of the product's code. */
function framesOf(archive: Buffer) {
  const header = archive.subarray(0, HEADER_BYTES);
  const key = scryptSync(PASSPHRASE.passphrase, header.subarray(21), 32, {
    N: 2 ** header[20],
    r: 8,
    p: 2,
    maxmem: 2 ** 28,
  });
  const frames: { start: number; value: any }[] = [];
  for (let start = HEADER_BYTES, end; start < archive.length; start = end) {
    end = start + 4 + archive.readUInt32BE(start);
    const nonce = Buffer.alloc(12);
    nonce.writeUInt32BE(frames.length, 7);
    nonce[11] = Number(end === archive.length);
    const cipher = createDecipheriv('aes-256-gcm', key, nonce)
      .setAAD(header)
      .setAuthTag(archive.subarray(end - 16, end));
    frames.push({
      start,
      value: JSON.parse(
        Buffer.concat([cipher.update(archive.subarray(start + 4, end - 16)), cipher.final()]).toString(),
      ),
    });
  }
  return frames;
}

const rowsOf = ({ sql }) =>
  ['entries', 'conversations', 'contacts', 'entry_words_data'].map((table) => sql.all(`SELECT * FROM ${table}`));

describe('[V7] archives', function () {
  this.timeout(60_000);

  it('bring the history and the pins to a reinstall, and no key or disappearing message', () =>
    withHistories(async ({ device, devices, group, say, settle }) => {
      const [alice, bob] = await devices('alice bob');
      const club = await group(alice, [bob]);
      const own = await say(bob, 'alice', 'one', { attachments: [fileOf(10)] });
      await alice.react(own, '👍');
      await alice.edit(await say(alice, club, 'two'), Uint8Array.of(2));
      await settle();
      const [before, { identityPrivateKey }] = [
        [entries(bob, 'alice'), entries(bob, club)],
        bob.tables().settings.get('enrolment'),
      ];
      await say(alice, 'bob', 'fleeting', { expiresInMs: 1e9 });
      const archive = await exported(bob);

      expect([archive.subarray(0, 19).toString(), archive[19], archive[20]]).to.eql(['Sealstream archive\n', 1, 16]);
      const [owner, records] = framesOf(archive).map(({ value }) => value);
      expect([owner, records.map((record) => Object.keys(record).at(-1))]).to.eql([
        { account: 'bob' },
        ['pin', 'entry', 'entry'],
      ]);
      expect(JSON.stringify(records)).not.to.include(identityPrivateKey).and.not.include('accessKey');

      await bob.close();
      const successor = await device('bob');
      await say(successor, 'bob', 'newer');
      await imported(successor, archive);
      expect([entries(successor, 'alice'), entries(successor, club)]).to.eql(before);
      expect([unread(successor), (await successor.conversations.search('one')).length]).to.eql([[0, 1, 0], 1]);
      expect(await isWhole(successor, before[0][0].attachments[0])).to.equal(true);
      expect(await codeOf(successor.edit(own, 'under a new key'))).to.equal('INVALID_ARGUMENT');

      await alice.close();
      await device('alice');
      expect(await codeOf(successor.send('alice', 'hello?'))).to.equal('UNTRUSTED_IDENTITY');
    }));

  it('replace no pin, revive nothing, and change nothing the second time', () =>
    withHistories(async ({ device, devices, say, settle, record }) => {
      const [alice, bob] = await devices('alice bob', { identityPolicy: 'trust-and-report' });
      const [retracted, removed, edited] = [
        await say(alice, 'bob', 'a'),
        await say(alice, 'bob', 'b'),
        await say(alice, 'bob', 'c'),
      ];
      const archive = await exported(bob);
      await Promise.all([
        alice.retract(retracted),
        bob.conversations.remove('alice', [removed.id]),
        alice.edit(edited, 'd'),
        bob.conversations.markRead('alice'),
      ]);
      await settle();
      await alice.close();
      await say(await device('alice'), 'bob', 'e');

      const [rows, timeline] = [rowsOf(bob), record(bob.conversations.timeline('alice'))];
      await imported(bob, archive);
      expect([rowsOf(bob), timeline.values.length, texts(bob, 'alice')]).to.eql([rows, 1, ['', 'd', 'e']]);
    }));

  it('revive no retraction from before the history was on, and leave nothing pending', () =>
    withHistories(async ({ devices, link, say, settle, offline }) => {
      const [alice, phone] = await devices('alice bob');
      const tablet = await link(phone, { history: false });
      const message = await say(alice, 'bob', 'regretted');
      offline(phone.client);
      await phone.enqueue('alice', 'stuck');
      const archive = await exported(phone);
      await alice.retract(message);
      await settle();
      await tablet.restart({ history: true });
      await imported(tablet, archive);
      expect(entries(tablet, 'alice').map(({ body, state }) => [body, state])).to.eql([
        ['', undefined],
        ['stuck', 'failed'],
      ]);
    }));

  it('change nothing when the passphrase, the account or any part is wrong', () =>
    withHistories(async ({ device, devices, settle }) => {
      const [alice, bob] = await devices('alice bob');
      await Promise.all([...'abcdef'].map((letter) => alice.send('bob', letter.repeat(128 * 1024))));
      await settle();
      const archive = await exported(bob);
      const starts = framesOf(archive).map(({ start }) => start);
      const part = (index) => archive.subarray(starts[index], starts[index + 1]);
      const changed = (at, byte = archive[at] ^ 1) => Buffer.from(archive).fill(byte, at, at + 1);
      await bob.close();
      const successor = await device('bob');
      const rows = rowsOf(successor);

      const refused = [
        ['ARCHIVE_INVALID', Buffer.alloc(0)],
        ['ARCHIVE_INVALID', Buffer.from('no archive at all, but long enough to be taken for one')],
        ['ARCHIVE_INVALID', archive.subarray(0, 25)],
        ['ARCHIVE_INVALID', changed(20, 40)],
        ['ARCHIVE_VERSION', changed(19, 2)],
        ['ARCHIVE_INVALID', changed(archive.length - 1)],
        ['ARCHIVE_INVALID', changed(starts[2], 255)],
        ['ARCHIVE_INVALID', archive.subarray(0, starts.at(-1))],
        [
          'ARCHIVE_INVALID',
          Buffer.concat([archive.subarray(0, starts[1]), part(2), part(1), archive.subarray(starts[3])]),
        ],
      ];
      for (const [code, bytes] of refused) expect(await codeOf(imported(successor, bytes))).to.equal(code);
      expect(await codeOf(imported(successor, archive, { passphrase: 'wrong' }))).to.equal('ARCHIVE_PASSPHRASE');
      expect(await codeOf(imported(alice, archive))).to.equal('ARCHIVE_ACCOUNT_MISMATCH');
      expect(rowsOf(successor)).to.eql(rows);
    }));

  describe('for a new device', () => {
    for (const [where, isHeardFrom] of [
      ['behind a request that failed', true],
      ['with a sender who had not heard from it', false],
    ])
      it(`miss no update that waited for the device which made the link code, ${where}`, () =>
        withHistories(async ({ devices, device, group, say, settle, intercept, advance }) => {
          const [phone, bob, carol] = await devices('alice bob carol');
          const climbers = await group(bob, [phone]);
          const linkCode = await phone.devices.createLinkCode();
          if (isHeardFrom) await say(phone, 'carol', 'hello');
          await phone.stop();
          await bob.groups.addMembers(climbers.groupId, [carol.account]);
          await carol.react(await say(bob, climbers, 'one'), '👍');
          await settle();
          const laptop = await device('alice', { linkCode });
          await settle();
          const mend = intercept({ client: phone.client, route: 'groups' }, 'request-lost');
          phone.startRelaySubscription();
          await advance('5s');
          mend();
          await advance('1m');

          expect(entries(laptop, climbers).map(({ body, reactions }) => [body, reactions.length])).to.eql([['one', 1]]);
        }));

    it('come from the device that made the link code, in parts, while it already works', () =>
      withHistories(async ({ devices, link, say, settle, intercept, advance, record, traffic }) => {
        const [alice, phone] = await devices('alice bob');
        await link(phone);
        await Promise.all([...'abcdefghijkl'].map((letter) => alice.send('bob', letter.repeat(128 * 1024))));
        const old = await say(alice, 'bob', 'old');
        await phone.conversations.markRead('alice');
        await say(phone, 'alice', 'answer');

        const uploads = record(traffic({ route: 'attachments/create' }));
        const removals = record(traffic({ route: 'attachments/remove' }));
        const mend = intercept({ route: 'attachments/download' }, 'request-lost');
        const laptop = await link(phone);
        await say(alice, 'bob', 'new');
        await alice.edit(old, 'old, edited');
        await settle();
        expect(texts(laptop, 'alice')).to.eql(['new']);

        await laptop.restart();
        mend();
        await advance('2m');
        expect(comparable(laptop, 'alice')).to.have.length(15).and.eql(comparable(phone, 'alice'));
        expect([unread(laptop), uploads.values.map(({ deviceId }) => deviceId)]).to.eql([[1], [1, 1]]);
        expect(removals.values.map(({ deviceId }) => deviceId)).to.eql([laptop.deviceId, laptop.deviceId]);
        expect([await phone.sql.files.list(), await laptop.sql.files.list(), laptop.faults]).to.eql([[], [], []]);
      }));

    it('go before what it receives in the same millisecond', () =>
      withHistories(async ({ devices, link, settle }) => {
        const [alice, phone] = await devices('alice bob');
        for (const text of 'abc') await phone.send('alice', text);
        const laptop = await link(phone);
        await alice.send('bob', 'd');
        await settle();
        expect(texts(laptop, 'alice').join('')).to.equal('abcd');
      }));

    it('are not made unless both keep a history', () =>
      withHistories(async ({ devices, link, say, settle, record, traffic }) => {
        const [alice, phone] = await devices('alice bob');
        await say(alice, 'bob', 'old');
        const uploads = record(traffic({ route: 'attachments' }));
        const laptop = await link(await link(phone, { history: false }));
        await settle();
        expect([uploads.values, current(laptop.conversations.list$)]).to.eql([[], []]);
      }));

    it('are reported missing when the Relay refuses them', () =>
      withHistories(
        async ({ devices, link, say, settle }) => {
          const [alice, phone] = await devices('alice bob');
          await say(alice, 'bob', 'x'.repeat(10_000));
          await link(phone);
          await settle();
          expect(phone.faults).to.eql(['ATTACHMENT_TOO_LARGE']);
        },
        { relay: { limits: { attachmentBytes: 2048 } } },
      ));
  });
});
