import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { expect } from 'chai';
import { numbered } from '../client/receiving/support.js';
import { spawnRelay } from '../relay/support/process.js';
import { cleanUps } from '../relay/support/server.js';
import { scratchDirectory } from '../store/files.js';

describe('separate processes', () => {
  const later = cleanUps();
  const { path, contents } = scratchDirectory();

  function spawnPeer(url, account) {
    const args = ['spec/scenarios/peer-process.js', url, account, path(`${account}.db`), 'a passphrase'];
    const child = spawn(process.execPath, args, { stdio: ['pipe', 'pipe', 'inherit'] });
    const exited = once(child, 'close').then(([code]) => code);
    const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
    const kill = () => (child.kill('SIGKILL'), exited);
    later(kill);
    const next = async () => JSON.parse((await lines.next()).value);
    const tell = (command) => child.stdin.write(`${JSON.stringify(command)}\n`);
    return { next, kill, exited, tell, close: () => (child.stdin.end(), exited) };
  }

  it('[F7] talk over real sockets, with one owner for each store, through kills, and leave no plaintext on disk', async () => {
    const relay = await spawnRelay(later, ['--database', path('relay.db')]);
    const [alice, bob] = [spawnPeer(relay.url, 'alice'), spawnPeer(relay.url, 'bob')];
    expect([await alice.next(), await bob.next()]).to.eql([{ ready: true }, { ready: true }]);

    const intruder = spawnPeer(relay.url, 'bob');
    expect(await intruder.next()).to.eql({ failed: 'STORE_LOCKED' });
    await intruder.close();

    // Bob has no consumer, so these wait in Alice's retry copies, in his store, and on the Relay.
    const secrets = numbered(150, 'the eagle lands at ');
    alice.tell({ to: 'bob', bodies: secrets });
    expect(await alice.next()).to.eql({ sent: 150 });
    await bob.kill();

    const files = contents();
    expect(files).to.include.keys('relay.db', 'alice.db', 'bob.db');
    const spellings = [0, 1, 2].map((shift) =>
      Buffer.from('the eagle lands at'.slice(shift, shift + 15)).toString('base64'),
    );
    for (const [name, bytes] of Object.entries(files))
      for (const spelling of ['eagle lands', ...spellings]) expect(bytes.includes(spelling), name).to.equal(false);

    const reborn = spawnPeer(relay.url, 'bob');
    expect(await reborn.next()).to.eql({ ready: true });
    reborn.tell({});
    for (const body of secrets) expect(await reborn.next()).to.eql({ body, arrivedSealed: false });
    alice.tell({});
    reborn.tell({ to: 'alice', bodies: ['understood'] });
    expect(await alice.next()).to.eql({ body: 'understood', arrivedSealed: true });
    expect(await Promise.all([alice.close(), reborn.close()])).to.eql([0, 0]);
  });
});
