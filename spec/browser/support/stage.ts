import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import type { Browser, Page } from 'puppeteer-core';
import { createClient, memoryStore } from 'sealstream';
import { startRelay } from 'sealstream/relay';
import { type BrowserName, kill, launchBrowser } from './browsers.js';
import { siteFiles, startSite } from './site.js';
import { wiretap } from './wiretap.js';

const DEADLINE_MS = 90_000;

export async function until(holds: () => unknown) {
  for (const start = Date.now(); !(await holds()); await setTimeout(25)) {
    if (Date.now() - start > DEADLINE_MS) throw new Error(`Still not true: ${holds}`);
  }
}

export const numbered = (count: number, prefix = 'm') => Array.from({ length: count }, (_, index) => prefix + index);

const running = new Map<BrowserName, { browser: Browser; profile: string }>();

/** One browser of each kind serves every test, since starting one takes seconds. */
async function browserOf(name: BrowserName) {
  const { browser, profile = mkdtempSync(join(tmpdir(), 'sealstream-profile-')) } = running.get(name) ?? {};
  if (!browser?.connected) running.set(name, { browser: await launchBrowser(name, profile), profile });
  return running.get(name)!.browser;
}

after(async () => {
  for (const { browser, profile } of running.values()) {
    await browser.close();
    rmSync(profile, { recursive: true, force: true });
  }
});

/** A test with a new origin, a real Relay behind a wiretap, and Alice, who is a Node client. */
export function onStage(name: BrowserName, test: (stage: any) => Promise<unknown>) {
  return async function (this: Mocha.Context) {
    this.timeout(600_000);
    const cleanUps: (() => unknown)[] = [];
    const later = (cleanUp: () => unknown) => cleanUps.unshift(cleanUp);
    try {
      const files = await siteFiles();
      const site = await startSite((path) => files[path]);
      later(site.close);
      const relay = await startRelay({ port: 0, database: ':memory:', corsOrigins: [site.origin] });
      later(() => relay.close());
      const tap = await wiretap(relay.url);
      later(tap.close);

      async function node(account: string, options = {}) {
        const client = await createClient({ relayUrl: relay.url, account, store: memoryStore(), ...options });
        later(() => client.close());
        const [received, faults]: any[][] = [[], []];
        client.faults$.subscribe(({ code }) => faults.push(code));
        client.consume().subscribe((message) => received.push(message));
        return Object.assign(client, { received, faults, bodies: () => received.map(({ body }) => body) });
      }
      async function blankTab(origin = site.origin, browser?: Browser): Promise<Page> {
        const page = await (browser ?? (await browserOf(name))).newPage();
        later(() => page.browser().connected && !page.isClosed() && page.close());
        await page.goto(`${origin}/?relay=${tap.url}`, { timeout: DEADLINE_MS });
        return page;
      }
      async function tab(options = {}) {
        const page = await blankTab();
        await page.evaluate(`start(${JSON.stringify(options)})`);
        return page;
      }
      const killBrowser = async () => {
        const browser = await browserOf(name);
        await kill(browser);
        await until(() => !browser.connected);
      };
      await test({ site, relay, tap, later, node, blankTab, tab, killBrowser, alice: await node('alice') });
    } finally {
      for (const cleanUp of cleanUps) await cleanUp();
    }
  };
}
