import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { startRelay } from 'sealstream/relay';
import { readPage } from '../../scripts/docs-check/markdown.js';
import { launchChromium } from '../browser/chromium.js';
import { startSite } from '../browser/support/site.js';
import { cleanUps } from '../relay/support/server.js';
import { ANGULAR_CLI, INSTALL, packedInto, run, scratchFolder } from './support.js';

const { blocks } = readPage('docs/first-chat.md');

describe('the guide from an empty Angular project', function () {
  this.timeout(900_000);
  const later = cleanUps();
  const folder = scratchFolder();

  it('gives a chat in which two tabs talk, when its commands and files are taken as they stand', async () => {
    await packedInto(folder);
    const [create, enter, install] = blocks[0].text.split('\n').map((line) => line.split(' '));
    expect(ANGULAR_CLI).to.include(`${create[1]}.`);
    await run(folder, 'npx', '--yes', ANGULAR_CLI, ...create.slice(2), '--skip-git', '--skip-install');
    const project = join(folder, enter[1]);
    await run(project, 'npm', ...INSTALL, install[2]);

    const pathOf = (file: string) => join(project, 'dist/chat/browser', file);
    const site = await startSite((file) => (existsSync(pathOf(file)) ? readFileSync(pathOf(file)) : undefined));
    later(site.close);
    const relay = await startRelay({ port: 0, database: ':memory:', corsOrigins: [site.origin] });
    later(() => relay.close());
    for (const { text } of blocks.filter(({ language }) => language === 'ts')) {
      writeFileSync(join(project, /^\/\/ (\S+)/.exec(text)[1]), text.replace('http://127.0.0.1:8787', relay.url));
    }
    await run(project, 'npm', 'run', 'build');

    const browser = await launchChromium();
    later(() => browser.close());
    const context = await browser.newContext();
    context.setDefaultTimeout(90_000);
    async function tabOf(name: string) {
      const page = await context.newPage();
      page.once('dialog', (dialog) => dialog.accept(name));
      await page.goto(site.origin);
      await page.getByText(`${name} (connected)`).waitFor();
      return page;
    }
    const [alice, bob] = [await tabOf('alice'), await tabOf('bob')];

    for (const [field, text] of Object.entries({ 'Write to': 'bob', Message: 'Hello' })) {
      await alice.getByPlaceholder(field).fill(text);
      await alice.keyboard.press('Enter');
    }
    await bob.getByRole('button', { name: 'alice (1)' }).click();
    await alice.getByText('alice: Hello read').waitFor();
    await bob.reload();
    await bob.getByRole('button', { name: 'alice (0)' }).click();
    expect(await bob.locator('p').innerText()).to.match(/^alice: Hello\s*$/);
  });
});
