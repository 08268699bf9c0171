import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { expect } from 'chai';
import { builtExample, scratchFolder } from '../built-example.js';
import { electronStandIn } from './electron-stand-in.js';
import { useExample } from './stage.js';

/** A built copy, with the packages of the chat example, and an `electron` that gives `globalThis.electron`. */
async function install() {
  const root = scratchFolder();
  const [folder, electron] = [join(root, 'app'), join(root, 'app/node_modules/electron')];
  symlinkSync(join(await builtExample(), 'node_modules'), join(root, 'node_modules'));
  cpSync('examples/electron', folder, { recursive: true, filter: (path) => !path.endsWith('node_modules') });
  mkdirSync(electron, { recursive: true });
  writeFileSync(join(electron, 'package.json'), '{ "type": "module", "exports": "./index.js" }');
  writeFileSync(
    join(electron, 'index.js'),
    'export const { app, BrowserWindow, dialog, MessageChannelMain } = globalThis.electron;',
  );
  await promisify(execFile)('npm', ['run', 'build'], { cwd: folder });
  return folder;
}

describe('the Electron example, with a stand-in for Electron', () => {
  const stage = useExample();
  afterEach(() => delete process.env.RELAY_URL);

  it('talks to the bot through the main process, also after a reload, and quits with its window', async () => {
    const folder = await install();
    const { page } = await stage.visitor();
    const electron = electronStandIn(page, scratchFolder());
    Object.assign(globalThis, { electron });
    process.env.RELAY_URL = stage.server.relayUrl;
    await import(pathToFileURL(join(folder, 'main.js')).href);

    for (const text of ['<b>One</b>', 'Two']) {
      await page.getByLabel('Message').fill(text);
      await page.getByRole('button', { name: 'Send to echo' }).click();
      await page.getByText(`You said: ${text}`).waitFor();
      await page.reload();
    }
    await page.getByText('You said: Two').waitFor();
    expect(await page.getByRole('listitem').allTextContents()).to.eql([
      'desktop: <b>One</b>',
      'echo: You said: <b>One</b>',
      'desktop: Two',
      'echo: You said: Two',
    ]);
    await Promise.all([once(electron.app, 'quit'), page.close()]);
  });
});
