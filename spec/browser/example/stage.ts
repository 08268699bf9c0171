import { expect } from 'chai';
import type { Browser, BrowserContextOptions } from 'playwright-core';
import { filter, firstValueFrom } from 'rxjs';
import { createClient, type Entry, memoryStore, type Messenger, type Recipient } from 'sealstream';
import { builtExample } from '../built-example.js';
import { launchChromium } from '../chromium.js';
import { openTab, type Tab } from './driver.js';
import { startServer } from './server.js';

/** A new server for each test, and people to go with it. A test fails if one of its pages logged an error. */
export function useExample() {
  let browser: Browser;
  let tabs: Tab[], peers: Messenger[];

  before(async function () {
    this.timeout(900_000);
    await builtExample();
    browser = await launchChromium();
  });
  after(() => browser?.close());

  beforeEach(async () => {
    [tabs, peers] = [[], []];
    stage.server = await startServer();
  });
  afterEach(async () => {
    await Promise.all([...browser.contexts(), ...peers].map((each) => each.close()));
    expect(await stage.server.stop(), "the server's exit code").to.equal(0);
    expect(tabs.flatMap(({ errors }) => errors)).to.eql([]);
  });

  async function tabIn(context) {
    const tab = await openTab(context, stage.server.origin);
    tabs.push(tab);
    return tab;
  }

  const stage = {
    server: undefined as unknown as Awaited<ReturnType<typeof startServer>>,
    /** A browser that has never seen the page. */
    async visitor(options: BrowserContextOptions = {}) {
      const context = await browser.newContext(options);
      context.setDefaultTimeout(60_000);
      return tabIn(context);
    },
    async person(name: string, options?: BrowserContextOptions) {
      const tab = await stage.visitor(options);
      await tab.signIn(name);
      return tab;
    },
    async secondTab({ page }: Tab) {
      const tab = await tabIn(page.context());
      await tab.button(/^Your account/).waitFor();
      return tab;
    },
    /** Somebody whose client runs in Node, and can send what the page cannot. */
    async peer(account: string) {
      const logger = { warn() {}, error() {} };
      const peer = await createClient({
        relayUrl: stage.server.relayUrl,
        account,
        store: memoryStore(),
        history: true,
        logger,
      });
      peers.push(peer);
      return peer;
    },
  };
  return stage;
}

/** Resolves to a peer's timeline, once it passes the test. */
export const timelineOnce = (peer: Messenger, of: Recipient, test: (entries: readonly Entry[]) => unknown) =>
  firstValueFrom(peer.conversations.timeline(of, { limit: 1000 }).pipe(filter((entries) => !!test(entries))));

export const numbered = (count: number, word = 'Number') =>
  Array.from({ length: count }, (_, index) => `${word} ${index + 1}.`);

export const sendAll = (peer: Messenger, to: Recipient, texts: string[]) =>
  Promise.all(texts.map((text) => peer.send(to, text)));
