import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import { cleanUps } from '../relay/support/server.js';
import { ACTIVE, bodies, HOSTILE, inTerminal, jsonLines, setting } from './support.js';

describe('sealstream receive', () => {
  const later = cleanUps();
  const numbers = (count) => Array.from({ length: count }, (_, index) => String(index));

  async function withWaiting(waiting) {
    const world = await setting(later);
    await world.drain();
    await Promise.all(waiting.map((body) => world.peer.send('me', body)));
    return world;
  }

  it('prints any text and any bytes without loss, and nothing that a terminal obeys', async () => {
    const { run, drain } = await withWaiting([HOSTILE, Uint8Array.of(0, 27, 255)]);
    const { code, stdout, stderr } = await run(['receive', '--drain']);
    const [text, bytes] = jsonLines(stdout);
    expect([code, stderr, text.sender.account, text.body]).to.eql([0, '', 'peer', HOSTILE]);
    expect([bytes.body, bytes.bodyBase64]).to.eql([undefined, 'ABv/']);
    expect(stdout).not.to.match(ACTIVE);
    expect(await drain()).to.eql([]);
  });

  it('leaves what head and --count did not take, in order', async () => {
    const { shell, run, home } = await withWaiting(numbers(250));
    const head = await shell('sealstream receive | head -1').exited;
    expect([bodies(jsonLines(head.stdout)), head.stderr]).to.eql([['0'], '']);
    expect(bodies(jsonLines((await run(['receive', '--count', '2'])).stdout))).to.eql(['1', '2']);
    await shell(`sealstream receive --drain > ${home}/rest`).exited;
    expect(bodies(jsonLines(readFileSync(`${home}/rest`, 'utf8')))).to.eql(numbers(250).slice(3));
  });

  // head usually leaves before the second write with no help. Only a lower bound is asserted, which load cannot break.
  it('gives the reader of a pipe time to leave after each of the first ten lines', async () => {
    const { start, peer } = await withWaiting(['first']);
    const { shown } = start(['receive']);
    await shown(/first/);
    const startedAt = performance.now();
    await Promise.all(numbers(10).map((body) => peer.send('me', body)));
    await shown(/"body":"9"/);
    expect(performance.now() - startedAt).to.be.above(950);
  });

  it('acknowledges nothing that it could not write', async () => {
    const { shell, drain, home } = await withWaiting(['kept']);
    const { code, stderr } = await shell(`: > ${home}/out; sealstream receive 1< ${home}/out`).exited;
    expect(stderr).to.match(/^sealstream: Cannot write to standard output.*\n$/);
    expect([code, bodies(await drain())]).to.eql([1, ['kept']]);
  });

  it('follows new mail through an outage, holds its store, and ends cleanly on Ctrl-C', async () => {
    const { start, run, drain, peer, link } = await withWaiting([]);
    link.cut();
    const offline = await run(['receive']);
    expect(offline.code).to.equal(1);
    expect(offline.stderr).to.match(/^sealstream: Cannot reach a Relay.*\n$/);

    link.mend();
    await peer.send('me', 'first');
    const { child, exited, shown } = start(['receive']);
    await shown(/first/);
    expect((await run(['send', 'peer', 'hi'])).stderr).to.match(/one command at a time/);
    link.cut();
    await shown(/Reconnecting/, 'stderr');
    link.mend();
    await peer.send('me', 'second');
    await shown(/second/);
    child.kill('SIGINT');
    const { code, stdout } = await exited;
    expect([code, bodies(jsonLines(stdout)), await drain()]).to.eql([0, ['first', 'second'], []]);
  });

  it('shows its progress on a terminal', async () => {
    const { shell, home } = await withWaiting(numbers(3));
    const { stdout } = await shell(inTerminal(`sealstream receive --drain > ${home}/out`)).exited;
    expect(stdout).to.match(/Receiving: 1[^]*Received 3 waiting messages/);
  });
});
