import type { BrowserContext } from 'playwright-core';

/** One tab of the example, in the words of the person who uses it. */
export async function openTab(context: BrowserContext, origin: string) {
  const page = await context.newPage();
  const errors: string[] = [];
  // The browser itself reports each request that fails, as in an outage.
  const isOfNetwork = (text: string) => /Failed to load resource|WebSocket connection to/.test(text);
  page.on('console', (line) => line.type() === 'error' && !isOfNetwork(line.text()) && errors.push(line.text()));
  page.on('pageerror', ({ message }) => errors.push(message));
  page.on('dialog', (dialog) => dialog.accept());
  await page.goto(origin);

  const log = page.getByRole('log');
  const field = page.getByRole('textbox', { name: 'Message', exact: true });
  const message = (text: string) =>
    log.locator('chat-message', { has: page.locator('.text, .file', { hasText: text }) });
  const button = (name: string | RegExp) => page.getByRole('button', { name, exact: true });
  const listed = (title: string) =>
    page
      .getByRole('navigation')
      .getByRole('button')
      .filter({ has: page.locator('strong', { hasText: title }) });

  const tab = {
    page,
    errors,
    log,
    field,
    message,
    button,
    listed,
    dialog: page.getByRole('dialog'),
    click: (name: string | RegExp) => button(name).click(),
    fill: (label: string, text: string) => page.getByLabel(label).fill(text),
    shows: (text: string | RegExp) => page.getByText(text).filter({ visible: true }).first().waitFor(),
    hides: (text: string | RegExp) => page.getByText(text).first().waitFor({ state: 'detached' }),
    connection: (state: string) => page.locator(`.connection[data-state=${state}]`).waitFor({ state: 'attached' }),
    texts: () => log.locator('.text').allTextContents(),
    sees: (text: string, mark?: string) =>
      (mark ? message(text).getByRole('img', { name: mark, exact: true }) : message(text)).last().waitFor(),
    unread: (title: string, count: number) =>
      count > 0
        ? listed(title)
            .locator('.badge', { hasText: new RegExp(`^${count} unread`) })
            .waitFor()
        : listed(title).locator('.badge').waitFor({ state: 'detached' }),

    async signIn(name: string, linkCode?: string) {
      await tab.fill('Your name', name);
      if (linkCode) await tab.click('I have an account on another device').then(() => tab.fill('Link code', linkCode));
      await page.keyboard.press('Enter');
      await tab.connection('connected');
    },
    async open(title: string) {
      await listed(title).click();
      await tab.isIn(title);
    },
    isIn: (title: string) => page.locator('chat-thread > header h2', { hasText: title }).waitFor(),
    async start(name: string) {
      await tab.click('New conversation');
      await tab.fill('Their name', name);
      await tab.click('Start conversation');
      await tab.isIn(name.trim());
    },
    async createGroup(title: string, members: string) {
      await tab.click('New conversation');
      await tab.fill('Title', title);
      await tab.fill('Members', members);
      await tab.click('Create group');
      await tab.isIn(title);
    },
    async say(text: string) {
      await field.fill(text);
      await field.press('Enter');
    },
    attach: (name: string, mimeType: string, buffer: Buffer) =>
      page.getByLabel('Attach files').setInputFiles({ name, mimeType, buffer }),
    /** Picks one of a message's actions. */
    async on(text: string, action: string) {
      await message(text).last().getByRole('button', { name: 'Message actions' }).click();
      await tab.click(action);
      await button(action).waitFor({ state: 'detached' });
    },
    async closeDialog() {
      await tab.click('Close');
      await tab.dialog.waitFor({ state: 'detached' });
    },
    openAccount: () => tab.click(/^Your account/),
    flipReceiving: () => page.getByRole('switch', { name: 'Receiving' }).click(),
    /** Tells the page that the network is back, so that it does not wait for its next try. */
    async comeOnline() {
      await page.evaluate("dispatchEvent(new Event('online'))");
      await tab.connection('connected');
    },
  };
  return tab;
}

export type Tab = Awaited<ReturnType<typeof openTab>>;

/** A real PNG, which the browser draws. */
export const photoBy = async ({ page }: Tab) =>
  Buffer.from(
    await page.evaluate(`{
      const canvas = Object.assign(document.createElement('canvas'), { width: 528, height: 340 });
      const pen = canvas.getContext('2d');
      const sky = pen.createLinearGradient(0, 0, 0, 300);
      sky.addColorStop(0, '#7dd3fc');
      sky.addColorStop(1, '#fde68a');
      const fill = (style, path) => ((pen.fillStyle = style), pen.fill(new Path2D(path)));
      fill(sky, 'M0 0h528v340H0z');
      fill('#fffbeb', 'M400 70a32 32 0 1 0 1 0z');
      fill('#64748b', 'M0 270 130 90l80 100 70-60 130 130 118-70v150H0z');
      fill('#f8fafc', 'm130 90 36 45-24-8-14 16-12-17-20 11z');
      fill('#166534', 'M0 290q130-60 260-10t268-20v80H0z');
      canvas.toDataURL().split(',')[1];
    }`),
    'base64',
  );
