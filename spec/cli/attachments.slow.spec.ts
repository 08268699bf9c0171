import { readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { fileOf, isWhole, MIB, noise } from '../client/attachments/support.js';
import { cleanUps, temporaryFolder } from '../relay/support/server.js';
import { inTerminal, jsonLines, next, setting } from './support.js';

describe('attachments on the command line', () => {
  const later = cleanUps();

  it('sends files with or without words, and shows a bar on a terminal', async () => {
    const { home, run, shell, peer } = await setting(later);
    const [photo, notes, empty] = ['photo.JPG', 'my notes', 'empty'].map((name) => join(home, name));
    writeFileSync(photo, noise(3 * MIB, 'photo.JPG'));
    writeFileSync(notes, noise(9, 'my notes'));
    writeFileSync(empty, '');
    for (const [path, words] of [
      [empty, 'it is empty'],
      [home, 'not a regular file'],
      [`${photo}x`, 'no such file'],
    ]) {
      const { code, stderr } = await run(['send', 'peer', '--attach', path]);
      expect([code, stderr]).to.satisfy(() => code === 1 && stderr.includes(words));
    }
    expect(await run(['send', 'peer', 'look', '--attach', photo, '--attach', notes])).to.eql({
      code: 0,
      stdout: '',
      stderr: '',
    });
    expect((await shell(inTerminal(`sealstream send peer --attach ${photo}`)).exited).stdout).to.match(
      /Uploading \[[#-]{20}\] \d+% of 3.0 MiB/,
    );

    const messages = await next(peer, 2);
    expect(
      messages.map(({ body, attachments }) => [
        body,
        ...attachments.map(({ name, contentType }) => `${name}: ${contentType}`),
      ]),
    ).to.eql([
      ['look', 'photo.JPG: image/jpeg', 'my notes: application/octet-stream'],
      ['', 'photo.JPG: image/jpeg'],
    ]);
    for (const attachment of messages[0].attachments) expect(await isWhole(peer, attachment)).to.equal(true);
  });

  it('[D7] saves files inside the folder and over nothing, and keeps a message whose file does not fit', async () => {
    const { home, run, shell, drain, peer } = await setting(later);
    const folder = temporaryFolder(later);
    await drain();
    writeFileSync(join(folder, 'a.jpg'), 'mine');
    symlinkSync(join(home, 'elsewhere'), join(folder, 'a (2).jpg'));
    const files = [fileOf(9, 'a.jpg'), fileOf(9, '../escape'), fileOf(3 * MIB, 'a.jpg')];
    await peer.send('me', 'look', { attachments: files });

    const full = await shell(`ulimit -f 4096; trap '' XFSZ; sealstream receive --drain --save-to ${folder}`).exited;
    expect([full.code, full.stdout, readdirSync(folder).length]).to.eql([1, '', 2]);
    expect(full.stderr).to.include(`Cannot save to ${folder}`);

    const { code, stdout } = await run(['receive', '--drain', '--save-to', folder]);
    const [{ attachments }] = jsonLines(stdout);
    expect([code, ...attachments.map(({ path }) => path)]).to.eql([
      0,
      ...['a (3).jpg', '_escape', 'a (4).jpg'].map((name) => join(folder, name)),
    ]);
    for (const { path, size, name } of attachments) expect(readFileSync(path).equals(noise(size, name))).to.equal(true);
    expect([readFileSync(join(folder, 'a.jpg'), 'utf8'), readdirSync(folder).length, await drain()]).to.eql([
      'mine',
      5,
      [],
    ]);
  });

  it('prints a message whose file is gone, and fails. In a chat, it says where a file is', async () => {
    const directory = temporaryFolder(later);
    const { home, run, start, drain, peer } = await setting(later, { attachments: { directory } });
    await drain();
    await peer.send('me', 'gone', { attachments: [fileOf(9)] });
    rmSync(directory, { recursive: true });
    const { code, stdout } = await run(['receive', '--drain', '--save-to', join(home, 'new', 'folder')]);
    expect([code, jsonLines(stdout)[0].attachments[0].error]).to.eql([1, 'ATTACHMENT_EXPIRED']);

    await peer.send('me', 'here', { attachments: [fileOf(9)] });
    await start(['chat', 'peer']).shown(/here \[9 bytes, saved as .*-files\/photo.jpg\]/);
  });
});
