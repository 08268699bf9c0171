// The main process holds the client, and with it the keys. The window gets only a port.
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { app, BrowserWindow, dialog, MessageChannelMain } from 'electron';
import { createClient, sqliteStore } from 'sealstream';
import { exposeClient } from 'sealstream/bridge';

const { RELAY_URL = 'http://127.0.0.1:4201', ACCOUNT = 'desktop', STORE_PASSPHRASE } = process.env;
const pathOf = (name) => fileURLToPath(new URL(name, import.meta.url));

async function start() {
  const client = await createClient({
    relayUrl: RELAY_URL,
    account: ACCOUNT,
    store: sqliteStore(join(app.getPath('userData'), 'store.db'), STORE_PASSPHRASE ? { key: STORE_PASSPHRASE } : {}),
    history: true,
  });
  app.on('window-all-closed', () => app.quit());
  app.once('will-quit', (event) => {
    event.preventDefault();
    client.close().finally(() => app.quit());
  });

  const window = new BrowserWindow({ webPreferences: { preload: pathOf('preload.cjs') } });
  const { webContents } = window;
  // Whoever has the port can act as the account, so this window never shows another page.
  webContents.on('will-navigate', (event) => event.preventDefault());
  webContents.setWindowOpenHandler(() => ({ action: 'deny' }));
  // Each load gets a new channel. A reload closes the old one.
  webContents.on('did-finish-load', () => {
    const { port1, port2 } = new MessageChannelMain();
    exposeClient(client, port1);
    webContents.postMessage('sealstream', null, [port2]);
  });
  await window.loadFile(pathOf('index.html'));
}

app
  .whenReady()
  .then(start)
  .catch((error) => {
    dialog.showErrorBox('Sealstream cannot start', error.message);
    app.quit();
  });
