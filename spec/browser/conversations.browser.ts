import { expect } from 'chai';
import { createClient, memoryStore } from 'sealstream';
import { fileOf, MIB } from '../client/attachments/support.js';
import { BROWSERS } from './support/browsers.js';
import { onStage, until } from './support/stage.js';

const WATCH = `void client.conversations.timeline('alice').subscribe((entries) => (window.entries = entries))`;
const shows = (tab, ...bodies) =>
  until(() =>
    tab.evaluate(
      `JSON.stringify(window.entries?.map(({ body }) => body)) === ${JSON.stringify(JSON.stringify(bodies))}`,
    ),
  );
const found = (tab, text) =>
  tab.evaluate(`client.conversations.search('${text}').then((all) => all.map(({ body }) => body))`);
const FILE_BYTES = `navigator.storage.getDirectory()
  .then((root) => root.getDirectoryHandle('sealstream-bob'))
  .then((store) => store.getDirectoryHandle('attachments'))
  .then(storedBytes)
  .then(({ length }) => length)`;
const SIZE = `client.attachments.download(entries[0].attachments[0]).then((stream) => new Response(stream).blob()).then(({ size }) => size)`;

for (const browser of BROWSERS) {
  describe(`conversations in ${browser}`, () => {
    for (const key of [undefined, 'a passphrase']) {
      it(
        `[V1] [V6] are one history for all tabs, which is searched, archived and erased, ${key ? 'with' : 'without'} a key`,
        onStage(browser, async ({ tab, alice }) => {
          const [owner, other] = [await tab({ history: true, key }), await tab({ history: true, key })];
          for (const page of [owner, other]) await page.evaluate(WATCH);
          const { id } = await alice.send('bob', 'zebra in der Straße', { attachments: [fileOf(MIB)] });
          await shows(other, 'zebra in der Straße');
          await other.evaluate(`client.send('alice', '明天去北京', { replyTo: entries[0].id })`);
          await shows(owner, 'zebra in der Straße', '明天去北京');
          expect([await found(other, 'STRASSE'), await found(owner, '北京')]).to.eql([
            ['zebra in der Straße'],
            ['明天去北京'],
          ]);
          expect(await other.evaluate(SIZE)).to.equal(MIB);
          expect(await other.evaluate(FILE_BYTES)).to.be.above(MIB);
          await other.evaluate(
            `client.conversations.export({ passphrase: 'p' }).then((stream) => new Response(stream).blob()).then((blob) => void (window.archive = blob))`,
          );

          await owner.close();
          await alice.retract({ id, sender: alice, sentTo: 'bob' });
          await shows(other, '', '明天去北京');
          await other.evaluate(`client.conversations.import(archive, { passphrase: 'p' })`);
          expect(await found(other, 'zebra')).to.eql([]);
          await other.evaluate('client.close()');
          expect([
            await other.evaluate(`storedBytes().then((all) => all.includes('zebra'))`),
            await other.evaluate(FILE_BYTES),
          ]).to.eql([false, 0]);
        }),
      );
    }

    it(
      '[V7] come to a page that links',
      onStage(browser, async ({ tab, alice, relay, later }) => {
        const phone = await createClient({ relayUrl: relay.url, account: 'bob', store: memoryStore(), history: true });
        later(() => phone.close());
        await phone.send('alice', 'before');
        const page = await tab({ history: true, linkCode: await phone.devices.createLinkCode() });
        await page.evaluate(WATCH);
        await alice.send('bob', 'after');
        await shows(page, 'before', 'after');
      }),
    );
  });
}
