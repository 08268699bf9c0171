import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';

/** A loopback TCP proxy in front of the Relay. Cutting it breaks real connections, as a tunnel on a train does. */
export async function networkSwitch(relayUrl) {
  const relay = new URL(relayUrl);
  const sockets = new Set();
  let online = true;

  const server = createServer({ noDelay: true }, (socket) => {
    if (!online) return socket.destroy();
    sockets.add(socket);
    const upstream = connect({ host: relay.hostname, port: Number(relay.port), noDelay: true });
    pipeline(socket, upstream, socket, () => sockets.delete(socket));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const set = (next) => {
    online = next;
    if (!online) for (const socket of sockets) socket.destroy();
  };
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    isOnline: () => online,
    set,
    close: () => {
      set(false);
      server.close();
    },
  };
}
