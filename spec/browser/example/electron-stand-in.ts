import { EventEmitter } from 'node:events';
import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import type { Page } from 'playwright-core';

/** Electron's MessagePortMain: an EventEmitter, whose messages come wrapped in an event. */
class MainPort extends EventEmitter {
  other!: MainPort;
  start() {}
  postMessage = (data: unknown) => void this.other.emit('message', { data });
  close = () => void this.other.emit('close');
}

/** In the page: an `ipcRenderer` for the preload script alone, and the far end of the port that it is given. */
const withIpc = (preload: string) => `{
  const listeners = new Map();
  const ports = [];
  window.fromMain = ([id, data]) => ports[id]?.postMessage(data);
  window.givePort = ([id, channel]) => {
    const { port1, port2 } = new MessageChannel();
    ports[id] = Object.assign(port1, { onmessage: ({ data }) => toMain(id, data) });
    listeners.get(channel)({ ports: [port2] });
  };
  const require = () => ({ ipcRenderer: { on: (channel, listener) => listeners.set(channel, listener) } });
  ${preload}
}`;

/** As much of the `electron` module as the example uses, with a page of Chromium as its one window. */
export function electronStandIn(page: Page, userData: string) {
  const app = Object.assign(new EventEmitter(), {
    whenReady: async () => undefined,
    getPath: () => userData,
    quit() {
      const event = new Event('will-quit', { cancelable: true });
      app.emit('will-quit', event);
      if (!event.defaultPrevented) app.emit('quit');
    },
  });
  const pagePorts: MainPort[] = [];

  class BrowserWindow {
    constructor(private readonly options) {}

    webContents = Object.assign(new EventEmitter(), {
      setWindowOpenHandler() {},
      postMessage(channel: string, _message: null, [port]: MainPort[]) {
        const id = pagePorts.push(port) - 1;
        const toPage = (name: string, value) =>
          page.evaluate(([name, value]) => window[name](value), [name, value]).catch(() => {});
        port.on('message', ({ data }) => toPage('fromMain', [id, data]));
        void toPage('givePort', [id, channel]);
      },
    });

    async loadFile(path: string) {
      await page.exposeFunction('toMain', (id, data) => pagePorts[id].postMessage(data));
      await page.addInitScript(withIpc(readFileSync(this.options.webPreferences.preload, 'utf8')));
      page.on('framenavigated', () => pagePorts.at(-1)?.close());
      page.on('load', () => this.webContents.emit('did-finish-load'));
      page.on('close', () => app.emit('window-all-closed'));
      await page.goto(pathToFileURL(path).href);
    }
  }

  class MessageChannelMain {
    port1 = new MainPort();
    port2 = Object.assign(new MainPort(), { other: this.port1 });
    constructor() {
      this.port1.other = this.port2;
    }
  }

  const dialog = { showErrorBox: (_title: string, text: string) => app.emit('error', new Error(text)) };
  return { app, BrowserWindow, dialog, MessageChannelMain };
}
