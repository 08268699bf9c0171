import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';

/** Stands between the browser and the Relay. It keeps what the browser sent on each connection, and can cut them all. */
export async function wiretap(relayUrl: string) {
  const open = new Set<Socket>();
  const connections: { sent: string }[] = [];
  let isCut = false;
  const server = createServer((browser) => {
    if (isCut) return browser.destroy();
    const relay = connect(Number(new URL(relayUrl).port), '127.0.0.1');
    const connection = { sent: '' };
    connections.push(connection);
    browser.on('data', (chunk) => (connection.sent += chunk.toString('latin1')));
    for (const [from, to] of [
      [browser, relay],
      [relay, browser],
    ]) {
      open.add(from.setNoDelay());
      from
        .on('error', () => {})
        .on('close', () => (open.delete(from), to.destroy()))
        .pipe(to);
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const cut = () => ((isCut = true), open.forEach((socket) => socket.destroy()));
  return {
    url: `http://127.0.0.1:${(server.address() as any).port}`,
    connections,
    cut,
    mend: () => (isCut = false),
    close: () => (cut(), server.close()),
  };
}
