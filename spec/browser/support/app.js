// The page of the browser tests: a plain module script. The tests reach what it puts on `window`.
import * as sealstream from '/browser-standalone.js';

/** The test runner's compiler wraps named functions in this, also those that are sent to the page. */
window.__name = (value) => value;
window.sealstream = sealstream;
window.workers = [];
window.faults = [];
window.received = [];
window.states = [];

window.startWorker = () => {
  window.workers.push(new Worker('/worker.js', { type: 'module' }));
  return window.workers.at(-1);
};

window.start = async ({ name = 'bob', key, ...options } = {}) => {
  const client = await sealstream.createClient({
    relayUrl: new URLSearchParams(location.search).get('relay'),
    account: 'bob',
    store: sealstream.browserStore(name, { key: Array.isArray(key) ? Uint8Array.from(key) : key }),
    worker: window.startWorker,
    ...options,
  });
  client.faults$.subscribe(({ code }) => window.faults.push(code));
  client.connection$.subscribe(({ state }) => window.states.push(state));
  window.client = client;
};

/** Saves each message on the site. After `limit` of them the handler hangs, with the rest of the drain behind it. */
window.consume = (limit = Infinity) => {
  window.consumer = window.client
    .consume(async (message) => {
      if (window.received.length >= limit) await new Promise(() => {});
      await fetch('/saved', { method: 'POST', body: message.body });
      window.received.push(message);
    })
    .subscribe({ error: ({ code }) => window.faults.push(code) });
};

window.failureOf = async (work) => {
  try {
    await work();
    return { code: 'no failure' };
  } catch ({ code, message, retryable, cause }) {
    return { code, message, retryable, cause: cause?.message };
  }
};

/** All that the origin's file system holds, as Latin-1 text. */
window.storedBytes = async (directory) => {
  let all = '';
  for await (const entry of (directory ?? (await navigator.storage.getDirectory())).values()) {
    if (entry.kind === 'directory') all += await window.storedBytes(entry);
    else all += new TextDecoder('latin1').decode(await (await entry.getFile()).arrayBuffer());
  }
  return all;
};
