import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, launch } from 'puppeteer-core';

const KNOWN = {
  chromium: { browser: 'chrome', programs: ['chromium', 'chromium-browser', 'google-chrome'] },
  firefox: { browser: 'firefox', programs: ['firefox-esr', 'firefox'] },
} as const;

export type BrowserName = keyof typeof KNOWN;
export const BROWSERS = Object.keys(KNOWN) as BrowserName[];

/** A name that is not localhost, and so no secure context. Both browsers are told that it is this machine. */
export const INSECURE_HOST = 'insecure.test';

const CHROMIUM_FLAGS = [
  '--no-sandbox',
  '--disable-gpu',
  '--no-proxy-server',
  `--host-resolver-rules=MAP ${INSECURE_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost`,
];
const FIREFOX_PREFERENCES = { 'network.dns.forceResolve': '127.0.0.1', 'network.proxy.type': 0 };

export function executableOf(name: BrowserName) {
  const variable = name.toUpperCase();
  const folders = (process.env.PATH ?? '').split(delimiter);
  const onPath = folders.flatMap((folder) => KNOWN[name].programs.map((program) => join(folder, program)));
  const path = process.env[variable] ?? onPath.find(existsSync);
  if (!path) throw new Error(`Install ${KNOWN[name].programs[0]}, or set ${variable} to its path`);
  return path;
}

export function launchBrowser(name: BrowserName, userDataDir?: string, preferences = {}): Promise<Browser> {
  return launch({
    browser: KNOWN[name].browser,
    executablePath: executableOf(name),
    args: name === 'chromium' ? CHROMIUM_FLAGS : [],
    extraPrefsFirefox: { ...FIREFOX_PREFERENCES, ...preferences },
    userDataDir,
    timeout: 240_000,
    protocolTimeout: 240_000,
  });
}

/** Ends every process of the browser at once. It was started as a process group of its own. */
export async function kill(browser: Browser) {
  const child = browser.process()!;
  const exited = once(child, 'exit');
  process.kill(-child.pid!, 'SIGKILL');
  await exited;
}
