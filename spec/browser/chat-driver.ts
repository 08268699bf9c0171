import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { BrowserContext } from 'playwright-core';
import { builtExample, scratchFolder } from './built-example.js';

/** Runs the example's host, by default on a free port and new stores. */
export async function startHost({ PORT = '0', DATA = scratchFolder() } = {}) {
  const host = spawn(process.execPath, ['host/main.js'], {
    cwd: await builtExample(),
    env: { ...process.env, PORT, DATA },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(host, 'exit');
  const failed = exited.then(() => Promise.reject(new Error("The example's host exited before it listened")));
  const [line] = await Promise.race([once(createInterface(host.stdout), 'line'), failed]);
  const { origin, port } = new URL(/http\S+/.exec(line)![0]);
  const stop = async (signal: NodeJS.Signals = 'SIGTERM') => (host.kill(signal), (await exited)[0]);
  return { origin, stop, settings: { PORT: port, DATA } };
}

/** One person's tab, in the words of the person. */
export async function openChat(context: BrowserContext, origin: string, account: string) {
  const page = await context.newPage();
  const errors: string[] = [];
  page.on('console', (line) => line.type() === 'error' && errors.push(line.text()));
  page.on('pageerror', ({ message }) => errors.push(message));
  const messages = page.getByRole('log').locator('li', { has: page.locator('p') });
  const connection = (state: string) => page.locator(`.connection[data-state=${state}]`).waitFor();
  await page.goto(`${origin}/?as=${account}`);
  await connection('connected');

  return {
    page,
    errors,
    connection,
    open: (title: string) => page.getByRole('navigation').getByRole('button', { name: title }).click(),
    type: (text: string) => page.getByRole('textbox').fill(text),
    say: async (text: string) => {
      await page.getByRole('textbox').fill(text);
      await page.keyboard.press('Enter');
    },
    sees: (text: string, mark?: string) => {
      const message = messages.filter({ hasText: text });
      return (mark ? message.getByRole('img', { name: mark }) : message).waitFor();
    },
    texts: () => messages.locator('p').allTextContents(),
    flipNetwork: () => page.getByRole('switch', { name: 'Network' }).click(),
    /** Resolves when the Relay has all 500. */
    askForBurst: () =>
      Promise.all([page.waitForResponse('**/burst'), page.getByRole('button', { name: '500 messages' }).click()]),
  };
}
