import { expect } from 'chai';
import { filter, firstValueFrom, map } from 'rxjs';
import { codeOf, failureOf, withDevices } from '../groups/support.js';
import { fileOf, indexOf, isWhole, KIB, MIB, noise, PART, UPLOAD, withFile } from './support.js';

const limits = (given) => ({ relay: { limits: given } });

describe('sending attachments', () => {
  it('[D1] [D3] uploads each file once, for every member and device, and shows the Relay nothing of it', () =>
    withDevices(async ({ devices, link, group, settle, record, traffic }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      const [laptop, tablet] = [await link(alice), await link(bob)];
      const to = await group(alice, [bob, carol]);
      const seen = record(traffic({ client: alice.client }));
      const sizes = [1, PART, PART + 1, 700_001];
      const attachments = [...sizes.map((size) => fileOf(size, `secret ${size}.jpg`)), new Blob([noise(5)])];
      await alice.send(to, '', { attachments });
      await settle();

      const [{ attachments: got }] = bob.got;
      expect(got.map(({ size, name, contentType }) => [size, name, contentType])).to.eql([
        ...sizes.map((size) => [size, `secret ${size}.jpg`, 'image/jpeg']),
        [5, undefined, 'application/octet-stream'],
      ]);
      expect(new Set(got.map(({ key }) => key)).size).to.equal(5);
      for (const device of [bob, carol, laptop, tablet]) {
        expect(device.got.map((message) => message.attachments)).to.eql([JSON.parse(JSON.stringify(got))]);
        for (const attachment of got) expect(await isWhole(device, attachment)).to.equal(true);
      }
      const uploads = seen.values.filter(({ route }) => route === UPLOAD);
      expect(uploads.map(({ headers }) => headers['sealstream-fields'])).to.have.length(2 + 3 + 3 + 4 + 2);
      const wire = Buffer.concat(
        seen.values.map((each: any) => (each.route === UPLOAD ? each.body : Buffer.from(JSON.stringify(each)))),
      );
      for (const secret of ['secret 7', 'image/jpeg', '700001', got[3].key, noise(32, 'secret 700001.jpg')])
        expect(wire.includes(secret)).to.equal(false);
      expect([await alice.sql.files.list(), alice.faults]).to.eql([[], []]);
    }));

  it('tells its progress, from nothing to the whole size', () =>
    withDevices(async ({ devices, record, settle }) => {
      const [alice, bob] = await devices('alice bob');
      const transfers = record<any>(alice.attachments.transfers$);
      await alice.send('bob', 'look', withFile(600_000));
      await settle();
      const { id } = bob.got[0].attachments[0];
      expect(transfers.values).to.eql(
        [0, 150_000, 300_000, 450_000, 600_000].map((bytes) => ({
          id,
          direction: 'up',
          bytes,
          size: 600_000,
          clientMessageId: 'file',
        })),
      );
    }));

  it('[D2] resumes after a crash, repeats no finished part, and deletes what the crash left', () =>
    withDevices(async ({ devices, intercept, crash, record, traffic, advance, settle }) => {
      const [alice, bob] = await devices('alice bob');
      const mend = intercept({ route: UPLOAD }, (request) => (indexOf(request) >= 2 ? 'hung' : undefined));
      await alice.enqueue('bob', 'look', withFile(MIB));
      await advance('1s');
      await alice.sql.files.create('0'.repeat(32));
      crash(alice.client);
      mend();

      const uploaded = record(traffic({ route: UPLOAD }).pipe(map(indexOf)));
      await alice.restart();
      await settle();
      expect(uploaded.values).to.eql([2, 3, 4, 5]);
      expect([bob.bodies(), await isWhole(bob, bob.got[0].attachments[0])]).to.eql([['look'], true]);
      expect(await alice.sql.files.list()).to.eql([]);
    }));

  it('[D2] takes a file while offline, and one that is still being encrypted when the client closes', () =>
    withDevices(async ({ devices, offline, advance }) => {
      const [alice, bob] = await devices('alice bob');
      const online = offline('alice');
      expect(await failureOf(alice.send('bob', 'first', withFile(KIB, 'a')))).to.include({
        code: 'RELAY_UNREACHABLE',
        pending: true,
      });
      const enqueued = alice.enqueue('bob', 'second', withFile(33 * MIB, 'b'));
      await alice.restart();
      await enqueued;
      online();
      await advance('1m');
      expect(bob.bodies()).to.eql(['first', 'second']);
      expect(await isWhole(bob, bob.got[1].attachments[0])).to.equal(true);
    }));

  it('[D2] [S9] lets plain messages pass, and keeps every other order', () =>
    withDevices(async ({ devices, intercept, advance }) => {
      const [alice, bob] = await devices('alice bob');
      intercept({ route: UPLOAD, times: 1 }, () => advance('20s'));
      const sent = Promise.all([
        alice.send('bob', 'before'),
        alice.send('bob', 'large', withFile(3 * MIB, 'a')),
        alice.send('bob', 'small', withFile(1, 'b')),
        alice.send('bob', 'after'),
      ]);
      await advance('10s');
      expect(bob.bodies()).to.eql(['before', 'after']);
      await sent.then(() => advance('1s'));
      expect(bob.bodies()).to.eql(['before', 'after', 'large', 'small']);
    }));

  it('[D3] [S7] takes the same content for a repeat, and any other for a conflict', () =>
    withDevices(async ({ devices, record, traffic, settle }) => {
      const [alice, bob] = await devices('alice bob');
      const uploads = record(traffic({ route: UPLOAD }));
      const send = (...attachments) => alice.send('bob', 'look', { clientMessageId: 'id', attachments });
      const results = await Promise.all([send(fileOf(KIB)), send(fileOf(KIB))]);
      await settle();
      expect([results[1].id, (await send(fileOf(KIB))).id]).to.eql([results[0].id, results[0].id]);

      const padded = new Blob([fileOf(KIB - 1), new Uint8Array(1)]);
      for (const others of [[fileOf(KIB, 'other')], [padded], [], [fileOf(KIB), fileOf(KIB)]])
        expect(await codeOf(send(...others))).to.equal('CLIENT_MESSAGE_ID_CONFLICT');
      expect([uploads.values.length, bob.got.length, await alice.sql.files.list()]).to.eql([2, 1, []]);
    }));

  it('[D3] resends the message, and not its file, to a device that could not decrypt it', () =>
    withDevices(async ({ devices, record, traffic, advance, settle }) => {
      const [alice, bob] = await devices('alice bob');
      await alice.send('bob', 'hello').then(settle);
      bob.sql.run('DELETE FROM sessions');
      const uploads = record(traffic({ route: UPLOAD }));
      await alice.send('bob', 'look', withFile(KIB));
      await advance('2m');
      expect([bob.faults, uploads.values.length]).to.eql([['DECRYPTION_FAILED'], 2]);
      expect(await isWhole(bob, bob.got[1].attachments[0])).to.equal(true);
    }));

  it('[D6] is refused for its size, or for the quota, before a byte is sent', () =>
    withDevices(
      async ({ devices, record, traffic }) => {
        const [alice] = await devices('alice bob');
        await alice.send('bob', 'at the limit', withFile(100_000, 'a'));
        const uploads = record(traffic({ route: UPLOAD }));
        expect(await codeOf(alice.send('bob', '', withFile(100_001)))).to.equal('ATTACHMENT_TOO_LARGE');
        const two = { attachments: [fileOf(90_000), fileOf(90_000)] };
        expect(await codeOf(alice.send('bob', '', two))).to.equal('ATTACHMENT_QUOTA_EXCEEDED');
        const unread = (size) => ({ size, type: '', slice: () => expect.fail('It was read') });
        for (const size of [2 ** 30, 2 ** 32 + 1])
          expect(await codeOf(alice.enqueue('bob', '', { attachments: [unread(size)] }))).to.equal(
            'ATTACHMENT_TOO_LARGE',
          );
        expect([uploads.values, await alice.sql.files.list()]).to.eql([[], []]);
        await alice.send('bob', 'the refused ones took no room', withFile(100_000, 'b'));
      },
      limits({ attachmentBytes: 100_000, accountAttachmentBytes: 250_000 }),
    ));

  it('frees the disk and the quota of a send that is cancelled, expires or is refused', () =>
    withDevices(
      async ({ devices, intercept, record, traffic, settle }) => {
        const [alice, bob] = await devices('alice bob');
        const uploads = record(traffic({ route: UPLOAD }));
        const mend = intercept({ route: UPLOAD }, 'hung');
        const whileEncrypting = codeOf(alice.send('bob', '', withFile(2 * MIB)));
        expect([await alice.cancel('file'), await whileEncrypting, uploads.values]).to.eql([
          true,
          'SEND_CANCELLED',
          [],
        ]);

        const whileUploading = codeOf(alice.send('bob', '', withFile(2 * MIB)));
        await firstValueFrom(traffic({ route: UPLOAD }));
        expect([await alice.cancel('file'), await alice.sql.files.list(), await whileUploading]).to.eql([
          true,
          [],
          'SEND_CANCELLED',
        ]);
        expect(await codeOf(alice.send('bob', '', { ...withFile(2 * MIB), deliverWithinMs: 5000 }))).to.equal(
          'SEND_EXPIRED',
        );
        mend();
        expect(await codeOf(alice.send('nobody', '', withFile(2 * MIB)))).to.equal('UNKNOWN_ACCOUNT');

        await alice.send('bob', 'room is left', withFile(2 * MIB)).then(settle);
        expect([bob.bodies(), await alice.cancel('file'), await alice.sql.files.list()]).to.eql([
          ['room is left'],
          false,
          [],
        ]);
      },
      limits({ accountAttachmentBytes: 3 * MIB }),
    ));

  it('deletes its copy of a file when a new identity of the recipient ends the send', () =>
    withDevices(async ({ device, link, intercept, settle }) => {
      const [alice, bob] = [await device('alice', { identityPolicy: 'trust-and-report' }), await device('bob')];
      await link(alice).then(settle);
      await bob.close();
      // The message is accepted, and the copy for the other device is not.
      let posts = 0;
      intercept({ client: alice.client, route: 'delivery/send' }, () => (posts++ > 0 ? 'request-lost' : undefined));
      await alice.enqueue('bob', 'look', withFile(KIB)).then(settle);
      expect(await alice.sql.files.list()).to.have.length(1);
      await (await device('bob')).send('alice', 'I am back').then(settle);
      expect(await firstValueFrom(alice.sendStatus('file'))).to.include({ code: 'RECIPIENT_REPLACED' });
      expect(await alice.sql.files.list()).to.eql([]);
    }));

  it('keeps the file of a send that failed, if the message may have arrived', () =>
    withDevices(async ({ devices, intercept, advance }) => {
      const [alice, bob] = await devices('alice bob');
      await bob.stop();
      intercept({ client: alice.client, route: 'delivery/send' }, 'response-lost');
      await alice.enqueue('bob', 'look', withFile(KIB));
      await alice.stopRelaySubscription();
      await advance('25h');
      expect(await firstValueFrom(alice.sendStatus('file'))).to.include({ code: 'SEND_EXPIRED' });
      bob.startRelaySubscription();
      await advance('1s');
      expect(await isWhole(bob, bob.got[0].attachments[0])).to.equal(true);
    }));

  it('[D6] has the file kept for as long as a message that left late', () =>
    withDevices(
      async ({ devices, intercept, advance }) => {
        const [alice, bob] = await devices('alice bob');
        const mend = intercept({ route: 'delivery/send' }, 'request-lost');
        await alice.enqueue('bob', 'look', withFile(KIB));
        await advance('40m').then(mend);
        await advance('50m');
        expect(await isWhole(bob, bob.got[0].attachments[0])).to.equal(true);
        await advance('15m');
        expect(await codeOf(isWhole(bob, bob.got[0].attachments[0]))).to.equal('ATTACHMENT_EXPIRED');
      },
      { relay: { retentionMs: 3_600_000 } },
    ));

  it('names what is wrong with its input, and keeps nothing of it', () =>
    withDevices(async ({ devices }) => {
      const [alice] = await devices('alice');
      const shrunk = { size: 9, type: '', slice: () => new Blob(['short']) };
      for (const [options, code, words] of [
        [{ attachments: fileOf(1) }, 'INVALID_ARGUMENT', 'must be an array'],
        [{ attachments: ['photo.jpg'] }, 'INVALID_ARGUMENT', 'must be a Blob or a File'],
        [{ attachments: [noise(3)] }, 'INVALID_ARGUMENT', 'must be a Blob or a File'],
        [{ attachments: [fileOf(1), new Blob([])] }, 'INVALID_ARGUMENT', '`attachments[1]` is empty'],
        [{ attachments: Array(33).fill(fileOf(1)) }, 'INVALID_ARGUMENT', 'up to 32'],
        [{ attachments: [fileOf(1, 'n'.repeat(256))] }, 'INVALID_ARGUMENT', 'attachments[0].name'],
        [{ attachments: [fileOf(1)], ephemeral: true }, 'INVALID_ARGUMENT', 'ephemeral'],
        [{ attachments: [fileOf(1), shrunk] }, 'ATTACHMENT_UNREADABLE', 'has changed or gone'],
      ] as const) {
        const error = await failureOf(alice.send('alice', '', options));
        expect([error.code, error.message]).to.satisfy(([got, message]) => got === code && message.includes(words));
      }
      expect([await alice.sql.files.list(), (await firstValueFrom<any>(alice.diagnostics$)).pendingSends]).to.eql([
        [],
        0,
      ]);
    }));

  it('carries 32 files with the longest names beside the largest body', () =>
    withDevices(async ({ devices, settle }) => {
      const [alice, bob] = await devices('alice bob');
      const file = new File(['x'], '\0'.repeat(255), { type: '"'.repeat(256) });
      await alice.send('bob', new Uint8Array(128 * KIB), { attachments: Array(32).fill(file) }).then(settle);
      expect(bob.got[0].attachments.map(({ name }) => name)).to.eql(Array(32).fill(file.name));
    }));

  it("fails cleanly on the sender's full disk, or if its encrypted copy is gone", () =>
    withDevices(async ({ devices, offline, advance, settle }) => {
      const [alice, bob] = await devices('alice bob');
      const { files } = alice.sql;
      const { create } = files;
      files.create = async (id) => ({ ...(await create(id)), sync: () => Promise.reject(new Error('no space left')) });
      const { code, message } = await failureOf(alice.enqueue('bob', '', withFile(MIB)));
      expect([code, message.includes('no space left'), await files.list()]).to.eql(['STORE_FAILED', true, []]);

      files.create = create;
      offline('alice', '5s');
      await alice.enqueue('bob', '', withFile(MIB));
      await files.remove((await files.list())[0]);
      await firstValueFrom(alice.outbox$.pipe(filter(({ code }) => code === 'ATTACHMENT_UNREADABLE')));
      await advance(0);
      await alice.send('bob', 'again', withFile(MIB)).then(settle);
      expect(bob.bodies()).to.eql(['again']);
    }));

  it("waits while the Relay's storage fails, with no delay to other mail", () =>
    withDevices(async ({ devices, intercept, advance }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      const mend = intercept({ route: 'attachments' }, { status: 503, retryAfter: 20 });
      for (const name of ['bob', 'carol'])
        expect(await failureOf(alice.send(name, 'look', withFile(KIB, name)))).to.include({
          code: 'RELAY_UNAVAILABLE',
          pending: true,
        });
      await alice.enqueue('bob', 'text');
      await advance(0);
      expect(bob.bodies()).to.eql(['text']);
      mend();
      await advance('1m');
      expect([bob.bodies(), carol.bodies()]).to.eql([['text', 'look'], ['look']]);
    }));
});
