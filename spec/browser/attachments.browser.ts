import { createHash } from 'node:crypto';
import { expect } from 'chai';
import { fileOf, MIB, noise, read } from '../client/attachments/support.js';
import { BROWSERS } from './support/browsers.js';
import { onStage, until } from './support/stage.js';

const TEXT = 'a secret line. ';
const FILE = `new File(['${TEXT}'.repeat(200_000)], 'notes.txt', { type: 'text/plain' })`;
const hashOf = (attachment) => `client.attachments.download(${JSON.stringify(attachment)})
  .then((stream) => new Response(stream).arrayBuffer())
  .then((bytes) => crypto.subtle.digest('SHA-256', bytes))
  .then((hash) => [...new Uint8Array(hash)])`;
const STORED = `navigator.storage.getDirectory()
  .then((root) => root.getDirectoryHandle('sealstream-bob'))
  .then((store) => store.getDirectoryHandle('attachments'))
  .then(storedBytes)`;

for (const browser of BROWSERS) {
  describe(`attachments in ${browser}`, () => {
    it(
      '[D1] [D4] travel both ways, in a tab that does not own the store',
      onStage(browser, async ({ tab, alice }) => {
        await tab();
        const bob = await tab();
        await alice.send('bob', 'look', { attachments: [fileOf(17 * MIB)] });
        await bob.evaluate(`consume(), client.send('alice', '', { attachments: [${FILE}] })`);
        await until(async () => alice.received.length === 1 && (await bob.evaluate('received.length === 1')));

        const [theirs, ours] = [alice.received[0].attachments[0], await bob.evaluate('received[0].attachments[0]')];
        expect(theirs).to.include({ name: 'notes.txt', contentType: 'text/plain' });
        expect(String(await read(alice, theirs)) === TEXT.repeat(200_000)).to.equal(true);
        expect(await bob.evaluate(hashOf(ours))).to.eql([
          ...createHash('sha256')
            .update(noise(17 * MIB, 'photo.jpg'))
            .digest(),
        ]);
      }),
    );

    it(
      '[D2] rest encrypted in the browser, and leave after the tab was closed',
      onStage(browser, async ({ tab, alice }) => {
        const bob = await tab();
        await bob.evaluate(`Promise.all([client.enqueue('alice', '', { attachments: [${FILE}] }), client.close()])`);
        expect(await bob.evaluate(`${STORED}.then((all) => [all.length > 3e6, all.includes('secret')])`)).to.eql([
          true,
          false,
        ]);
        await bob.close();

        const again = await tab();
        await until(() => alice.received.length === 1);
        expect(String(await read(alice, alice.received[0].attachments[0])) === TEXT.repeat(200_000)).to.equal(true);
        await until(() => again.evaluate(`${STORED}.then((all) => all === '')`));
      }),
    );
  });
}
