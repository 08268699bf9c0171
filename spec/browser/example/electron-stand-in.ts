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
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = ({ data }) => toMain(data);
  window.fromMain = (data) => port1.postMessage(data);
  window.givePort = (channel) => listeners.get(channel)({ ports: [port2] });
  const require = () => ({ ipcRenderer: { on: (channel, listener) => listeners.set(channel, listener) } });
  ${preload}
}`;

/** As much of the `electron` module as the example uses, with a page of Chromium as its one window. */
export function electronStandIn(page: Page, userData: string) {
  const app = Object.assign(new EventEmitter(), {
    whenReady: async () => undefined,
    getPath: () => userData,
    quit: () => app.emit('quit'),
  });
  let pagePort: MainPort | undefined;

  class BrowserWindow {
    constructor(private readonly options) {}

    webContents = Object.assign(new EventEmitter(), {
      setWindowOpenHandler() {},
      postMessage(channel: string, _message: null, [port]: MainPort[]) {
        pagePort = port;
        const toPage = (name: string, value) =>
          page.evaluate(([name, value]) => window[name](value), [name, value]).catch(() => {});
        port.on('message', ({ data }) => port === pagePort && toPage('fromMain', data));
        void toPage('givePort', channel);
      },
    });

    async loadFile(path: string) {
      await page.exposeFunction('toMain', (data) => pagePort?.postMessage(data));
      await page.addInitScript(withIpc(readFileSync(this.options.webPreferences.preload, 'utf8')));
      page.on('framenavigated', () => (pagePort?.close(), (pagePort = undefined)));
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
