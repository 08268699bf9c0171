// Takes docs/images/chat.png from the running example: npx tsx scripts/chat-screenshot.ts
import { fileURLToPath } from 'node:url';
import { launchChromium } from '../spec/browser/chromium.js';
import { openTab, photoBy } from '../spec/browser/example/driver.js';
import { startServer } from '../spec/browser/example/server.js';

const server = await startServer();
const browser = await launchChromium();

async function person(name: string) {
  const context = await browser.newContext({ viewport: { width: 1240, height: 740 }, deviceScaleFactor: 1.5 });
  const tab = await openTab(context, server.origin);
  await tab.signIn(name);
  return tab;
}

try {
  const [alice, bob] = [await person('alice'), await person('bob')];
  await bob.createGroup('Weekend hike', 'alice, echo');
  await bob.say('Saturday, 7:40 train?');
  await bob.start('alice');
  await alice.start('bob');

  await bob.attach('ridge.png', 'image/png', await photoBy(bob));
  await bob.say('The view from the hut');
  await alice.on('The view', '❤️');
  await alice.say('Lovely. The door code is 4711, and keep it to yourself!');
  await bob.on('The door code', 'Reply');
  await bob.say('Just me and the Relay, then.');
  await alice.sees('Just me');
  await alice.click('Ask for 500 messages');
  await alice.unread('echo', 500);
  await alice.say('Just you. The Relay holds only ciphertext.');
  await alice.sees('Just you', 'read');
  await bob.field.fill('Even');
  await alice.shows('bob is typing');
  await alice.page.screenshot({ path: fileURLToPath(new URL('../docs/images/chat.png', import.meta.url)) });
} finally {
  await browser.close();
  await server.stop();
}
