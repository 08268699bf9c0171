import { expect } from 'chai';
import { spawnRelay } from './support/process.js';
import { cleanUps, connect } from './support/server.js';
import { join } from './support/wire-client.js';

describe('A Relay with a heap of 192 MiB', () => {
  const later = cleanUps();
  const repeated = (item, bytes) => `[${Array(Math.floor(bytes / (item.length + 1)) - 1).fill(item)}]`;
  const shapes = (bytes) => ({
    'nested more than': '['.repeat(bytes / 2) + ']'.repeat(bytes / 2),
    'more than 50000 values': repeated('{}', bytes),
    'a key of more than': repeated(`{"${'k'.repeat(20_000)}":0}`, bytes),
    'invalid posts': repeated(`"€${'\\"'.repeat(1000)}"`, bytes - 20_000),
  });

  it('[F22] refuses the largest requests and frames of any shape, several at once, and goes on', async () => {
    const { url, transport } = await spawnRelay(later, ['--database', ':memory:'], {
      NODE_OPTIONS: '--max-old-space-size=192',
    });
    for (const [cause, body] of Object.entries(shapes(8 * 1024 * 1024 - 20))) {
      const answers = await Promise.all(
        [1, 2, 3, 4].map(() => transport('POST', '/v1/sealed/send', `{"x":${body}}`, '')),
      );
      for (const answer of answers) expect(`${answer.status} ${answer.body}`).to.match(new RegExp(`^400 .*${cause}`));
    }
    const bob = await join(transport, 'bob');
    for (const junk of Object.values(shapes(1_000_000)).slice(0, 3)) {
      const socket = await connect(url, bob);
      socket.ws.send(`{"type":"acknowledge","messageIds":[],"unknown":${junk}}`);
      socket.ws.send('ping');
      expect(await Promise.race([socket.closed, socket.pongs(1)])).to.equal(1008);
    }
  });
});
