// Takes docs/images/chat.png from the running example: npx tsx scripts/chat-screenshot.ts
import { fileURLToPath } from 'node:url';
import { openChat, startHost } from '../spec/browser/chat-driver.js';
import { launchChromium } from '../spec/browser/chromium.js';

const host = await startHost();
const browser = await launchChromium();
try {
  const context = await browser.newContext({ viewport: { width: 1200, height: 720 }, deviceScaleFactor: 1.5 });
  const [alice, bob] = [await openChat(context, host.origin, 'alice'), await openChat(context, host.origin, 'bob')];

  await bob.open('Weekend hike');
  await bob.say('Saturday, 7:40 train?');
  await bob.open('alice');
  for (const [from, to, text] of [
    [bob, alice, 'Did you get the key to the hut?'],
    [alice, bob, 'Yes. The door code is 4711. Keep it to yourself!'],
    [bob, alice, 'Just me and the Relay, then.'],
    [alice, bob, 'Just you. All the Relay ever holds is ciphertext.'],
    [bob, alice, 'And if my train is in a tunnel?'],
    [alice, bob, 'It waits, and comes when you are out.'],
  ] as const) {
    await from.say(text);
    await to.sees(text);
  }
  await alice.sees('It waits', 'read');

  await alice.askForBurst();
  await alice.page.getByText('Message 500 of 500').waitFor();
  await alice.flipNetwork();
  await alice.connection('reconnecting');
  await alice.say('Speaking of which: tunnel.');
  await alice.sees('Speaking of which', 'pending');
  await alice.page.locator('.waits p').nth(1).waitFor();
  await alice.page.waitForTimeout(1200);
  await alice.page.screenshot({ path: fileURLToPath(new URL('../docs/images/chat.png', import.meta.url)) });
} finally {
  await browser.close();
  await host.stop();
}
