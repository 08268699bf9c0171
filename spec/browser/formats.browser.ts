import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect } from 'chai';
import { BROWSER_OPTIONS } from '../fixtures/browser-store.js';
import { FORMATS } from '../fixtures/cast.js';
import { BROWSERS } from './support/browsers.js';
import { onStage } from './support/stage.js';

const WRITE = `(async (path, base64) => {
  let directory = await navigator.storage.getDirectory();
  for (const name of path.slice(0, -1)) directory = await directory.getDirectoryHandle(name, { create: true });
  const stream = await (await directory.getFileHandle(path.at(-1), { create: true })).createWritable();
  await stream.write(Uint8Array.fromBase64(base64));
  await stream.close();
})`;

const READ_BACK = `(async () => {
  const first = (stream) => new Promise((resolve) => stream.subscribe(resolve));
  const entries = await first(client.conversations.timeline('alice'));
  return {
    bodies: entries.map(({ body }) => body),
    file: await new Response(await client.attachments.download(entries[1].attachments[0])).text(),
    blocked: await first(client.blocked$),
    safetyNumber: await client.safetyNumber('alice'),
  };
})()`;

for (const browser of BROWSERS) {
  describe(`a browser store of an earlier release, in ${browser}`, () => {
    for (const format of FORMATS.filter((name) => name !== 'format-1')) {
      it(
        `opens whole in ${format}, with no Relay`,
        onStage(browser, async ({ blankTab, tap }) => {
          const folder = join('spec/fixtures', format);
          const page = await blankTab();
          await tap.close();
          for (const entry of readdirSync(join(folder, 'browser'), { recursive: true, withFileTypes: true })) {
            const file = join(entry.parentPath, entry.name);
            const path = relative(join(folder, 'browser'), file).split('/');
            if (entry.isFile())
              await page.evaluate(`${WRITE}(${JSON.stringify(path)}, '${readFileSync(file, 'base64')}')`);
          }
          await page.evaluate(`start(${BROWSER_OPTIONS})`);
          expect(await page.evaluate(READ_BACK)).to.eql({
            bodies: ['received', 'sent'],
            file: 'kept',
            blocked: ['mallory'],
            safetyNumber: readFileSync(join(folder, 'browser-safety-number.txt'), 'utf8'),
          });
        }),
      );
    }
  });
}
