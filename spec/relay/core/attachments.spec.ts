import { randomBytes } from 'node:crypto';
import { expect } from 'chai';
import { DAY_MS, HOUR_MS } from '../../../src/core/durations.js';
import { cleanUps } from '../support/server.js';
import { virtualRelay } from '../support/virtual-relay.js';
import { refusalOf } from '../support/wire-client.js';

const SIZE = 32_768;

describe('Relay attachments', () => {
  const later = cleanUps();
  let relay, alice, bob;
  beforeEach(async () => {
    relay = await virtualRelay(later, { limits: { attachmentBytes: SIZE, accountAttachmentBytes: 2 * SIZE } });
    [alice, bob] = [await relay.join('alice'), await relay.join('bob')];
  });

  async function raw(route, content, headers = {}) {
    const read = async () => content;
    const request = { method: 'POST', path: `/v1/attachments/${route}`, headers, address: '127.0.0.1' };
    const { status, body, bytes } = await relay.core.handle({ ...request, readBody: read, readBytes: read });
    return bytes ? Buffer.from(bytes) : `${status} ${JSON.parse(body).error?.code ?? 'OK'}`;
  }
  const put = ({ token }, fields, bytes) =>
    raw('upload', bytes, { authorization: `Bearer ${token}`, 'sealstream-fields': JSON.stringify(fields) });
  const get = (file, index) => raw('download', JSON.stringify({ ...file, index }));
  const newFile = () => ({ attachmentId: randomBytes(16).toString('hex'), paddedSize: SIZE });
  const parts = [Buffer.alloc(SIZE + 16, 1), Buffer.alloc(48, 2)];

  async function uploaded(count = 2) {
    const file = newFile();
    await alice.call('createFile', file);
    for (let index = 0; index < count; index++) await put(alice, { ...file, index }, parts[index]);
    if (count === 2) await alice.call('completeFile', file);
    return file;
  }

  it('[D2] says which parts it has, takes each call twice, and changes no complete file', async () => {
    const file = await uploaded(1);
    expect(await alice.call('createFile', file)).to.eql({ storedParts: [0] });
    expect(await refusalOf(alice.call('completeFile', file))).to.equal('409 ATTACHMENT_INCOMPLETE');
    for (const bytes of [parts[1], Buffer.alloc(48)]) {
      expect(await put(alice, { ...file, index: 1 }, bytes)).to.equal('200 OK');
      await alice.call('completeFile', file);
    }
    expect([await get(file, 0), await get(file, 1), await get(file, 2)]).to.eql([...parts, '400 ATTACHMENT_INVALID']);
  });

  it('[D6] takes no byte beyond what was reserved, and none from another account', async () => {
    const file = await uploaded(1);
    for (const [from, fields, size, refusal] of [
      [alice, { index: 1 }, 49, '400 ATTACHMENT_INVALID'],
      [alice, { index: 2 }, 0, '400 ATTACHMENT_INVALID'],
      [alice, { index: -1 }, 48, '400 INVALID_REQUEST'],
      [alice, { index: 1, attachmentId: '../'.repeat(10) + 'ab' }, 48, '400 INVALID_REQUEST'],
      [alice, { index: 1 }, 2 ** 20, '413 REQUEST_TOO_LARGE'],
      [alice, { index: 1, ...newFile() }, 48, '410 ATTACHMENT_EXPIRED'],
      [bob, { index: 1 }, 48, '410 ATTACHMENT_EXPIRED'],
      [{ token: 'none' }, { index: 1 }, 48, '401 UNAUTHORIZED'],
    ] as const)
      expect(await put(from, { ...file, ...fields }, Buffer.alloc(size))).to.equal(refusal);
    expect(await refusalOf(bob.call('createFile', file))).to.equal('410 ATTACHMENT_EXPIRED');
    expect(await refusalOf(alice.call('createFile', { ...file, paddedSize: 1024 }))).to.equal('400 ATTACHMENT_INVALID');
    await bob.call('removeFile', file);
    expect(await alice.call('createFile', file)).to.eql({ storedParts: [0] });
  });

  it('[D6] keeps to the quota when requests race, and counts a tiny file as 16 KiB', async () => {
    expect(await refusalOf(alice.call('createFile', { ...newFile(), paddedSize: SIZE + 1 }))).to.equal(
      '413 ATTACHMENT_TOO_LARGE',
    );
    const tries = Array.from({ length: 6 }, () =>
      alice.call('createFile', { ...newFile(), paddedSize: 1 }).then(
        () => 'OK',
        ({ code }) => code,
      ),
    );
    expect((await Promise.all(tries)).sort()).to.eql([
      ...Array(2).fill('ATTACHMENT_QUOTA_EXCEEDED'),
      ...Array(4).fill('OK'),
    ]);
    await bob.call('createFile', newFile());
  });

  it('keeps nothing of a removed file, even if a request for it comes late', async () => {
    const [file, late] = [await uploaded(1), newFile()];
    const { put: store } = relay.parts;
    relay.parts.put = (...args) => alice.call('removeFile', file).then(() => store(...args));
    await put(alice, { ...file, index: 1 }, parts[1]);
    expect(await relay.parts.list(file.attachmentId)).to.eql([]);
    await alice.call('removeFile', late);
    expect(await refusalOf(alice.call('createFile', late))).to.equal('410 ATTACHMENT_EXPIRED');
    for (const fits of [newFile(), newFile()]) await alice.call('createFile', fits);
  });

  it('[D6] sweeps an unfinished file after a day, and a complete one with the mail', async () => {
    const files = [await uploaded(1), await uploaded()];
    const held = () =>
      Promise.all(files.map(async ({ attachmentId }) => (await relay.parts.list(attachmentId)).length));
    for (const [waitMs, expected] of [
      [DAY_MS - 1, [1, 2]],
      [HOUR_MS, [0, 2]],
      [29 * DAY_MS - HOUR_MS, [0, 2]],
      [HOUR_MS, [0, 0]],
    ] as const) {
      await relay.advance(waitMs);
      expect(await held()).to.eql(expected);
    }
    expect([await get(files[1], 0), await relay.rowCount('attachments')]).to.eql(['410 ATTACHMENT_EXPIRED', 0]);
  });

  it('says that its storage has failed, logs why without the id, and sweeps later', async () => {
    const file = await uploaded(1);
    const working = { ...relay.parts };
    relay.parts.put = relay.parts.remove = (id) => Promise.reject(new Error(`ENOSPC: ${id}`));
    expect(await put(alice, { ...file, index: 1 }, parts[1])).to.equal('503 RELAY_UNAVAILABLE');
    await relay.advance(DAY_MS + 1);
    expect(JSON.stringify(relay.logs)).to.include('ENOSPC').and.not.include(file.attachmentId);
    Object.assign(relay.parts, working);
    await relay.advance(HOUR_MS);
    expect(await relay.parts.list(file.attachmentId)).to.eql([]);
  });
});
