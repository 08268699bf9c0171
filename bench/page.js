// Bob, in the benchmark's page. His store has a key, as the Node client's has.
import { browserStore, createClient } from '/browser-standalone.js';

const query = new URLSearchParams(location.search);
const sealed = query.get('sealed') === 'true';

/** The browser reports only tasks of more than 50 ms. */
window.longestTaskMs = 0;
new PerformanceObserver((tasks) => {
  window.longestTaskMs = Math.max(window.longestTaskMs, ...tasks.getEntries().map(({ duration }) => duration));
}).observe({ type: 'longtask', buffered: true });

const opening = createClient({
  relayUrl: query.get('relay'),
  account: 'bob',
  store: browserStore('bob', { key: new Uint8Array(32).fill(7) }),
  worker: () => new Worker('/worker.js', { type: 'module' }),
  sealedSender: sealed ? 'preferred' : 'disabled',
  autoStart: false,
});

/** From the start of the navigation. */
window.readyMs = opening.then(() => performance.now());

/** From starting the subscription until `stop()` has sent the last acknowledgment and the last delivery receipt. */
window.drainMs = async (count, isFirstContact) => {
  const client = await opening;
  const start = performance.now();
  await new Promise((resolve, reject) => {
    let handled = 0;
    const check = ({ arrivedSealed }) =>
      isFirstContact || arrivedSealed === sealed || reject(new Error('A message came the wrong way'));
    client.consume(check).subscribe(() => ++handled === count && resolve());
    client.startRelaySubscription();
  });
  if (isFirstContact) await client.send('alice', 'Hello');
  await client.stop();
  return performance.now() - start;
};

window.uploadMs = async () => {
  const start = performance.now();
  await (await opening).send('alice', '', { attachments: [...document.querySelector('input').files] });
  return performance.now() - start;
};

window.downloadMs = async (attachment) => {
  const start = performance.now();
  const copy = await (await navigator.storage.getDirectory()).getFileHandle('copy', { create: true });
  await (await (await opening).attachments.download(attachment)).pipeTo(await copy.createWritable());
  if ((await copy.getFile()).size !== attachment.size) throw new Error('The file did not arrive whole');
  return performance.now() - start;
};
