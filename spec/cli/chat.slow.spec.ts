import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import { filter, firstValueFrom } from 'rxjs';
import { linesOfEntry } from '../../src/cli/screen.js';
import { cleanUps } from '../relay/support/server.js';
import { ACTIVE, bodies, HOSTILE, inTerminal, next, setting } from './support.js';

describe('sealstream chat', () => {
  const later = cleanUps();

  it('shows the connection and each mark, and tells the peer what was read', async () => {
    const { start, peer } = await setting(later);
    const { child, shown, exited } = start(['chat', 'peer']);
    await shown(/^\* connected$/m);
    child.stdin.write('hello\r\n');
    const hello = await next(peer, 1);
    await shown(/me: hello\n[^]*\* sent: hello\n[^]*\* delivered: hello\n/);
    await peer.markRead(hello);
    await shown(/\* read: hello\n/);

    const read = firstValueFrom(peer.receipts$.pipe(filter(({ kind }) => kind === 'read')));
    const { clientMessageId } = await peer.send('me', 'hi back');
    await shown(/^peer: hi back$/m);
    expect((await read).clientMessageIds).to.eql([clientMessageId]);

    child.stdin.end('/safety\n//last\n');
    const { code, stdout, stderr } = await exited;
    expect([code, stderr, bodies(await next(peer, 1))]).to.eql([0, '', ['/last']]);
    expect(stdout.replaceAll(' ', '')).to.include((await peer.safetyNumber('me')).replaceAll(' ', ''));
  });

  it("shows a peer's body, name and title as text, and saves bytes", async () => {
    const { start, client } = await setting(later);
    const { child, shown, exited } = start(['chat', 'peer']);
    await shown(/connected/);
    const mallory = await client('mallory');
    const { groupId } = await mallory.groups.create({ title: 'ti\u202etle\n\x1b[2J', members: ['me'] });
    await mallory.send({ groupId }, `${HOSTILE}\npeer: forged`);
    await mallory.send('me', Uint8Array.of(27, 255));
    await shown(/saved as/);
    await shown(/forged/);
    child.kill('SIGINT');
    const { code, stdout } = await exited;
    expect(stdout).to.include('mallory in ti\\u202etle\\u000a\\u001b[2J: \\u001b[2J');
    expect(stdout)
      .not.to.match(ACTIVE)
      .and.not.match(/^peer:/m);
    // Only an account from before the Relay refused such names can have one.
    expect(linesOfEntry({ speaker: 'mal\u202elory', text: 'hi' })).to.eql(['mal\\u202elory: hi']);
    expect([code, [...readFileSync(/saved as (.*)\]/.exec(stdout)[1])]]).to.eql([0, [27, 255]]);
  });

  it('says what failed, and what is still pending when it ends', async () => {
    const { run, link } = await setting(later);
    const refused = await run(['chat', 'nobody'], { input: 'hi\n' });
    expect(refused.stdout).to.match(/\* failed: hi\n\* Not sent/);
    link.cut();
    const { code, stderr } = await run(['chat', 'peer'], { input: 'hi\n/quit\nunsaid\n' });
    expect(stderr).to.match(/^sealstream: 1 message pending/);
    expect(code).to.equal(3);
  });

  it('on a terminal, keeps a half-typed line, marks in place, and ends on Ctrl-C', async () => {
    const { shell, peer } = await setting(later);
    const { child, shown, exited } = shell(inTerminal('sealstream chat peer'));
    await shown(/\[connected\] > /);
    child.stdin.write('hel');
    await shown(/hel$/);
    await peer.send('me', HOSTILE);
    await shown(/evil[^]*\[connected\] > hel/);
    child.stdin.write('lo\r');
    await peer.markRead(await next(peer, 1));
    await shown(/read/);
    child.stdin.write('\x03');
    const { code, stdout } = await exited;
    expect(code).to.equal(0);
    expect(stdout).to.include('me: hello').and.include('\x1b7\x1b[1A\x1b[71G');
    for (const sequence of ['\x1b[2J', '\x1b]', '\x9b', '\u202e']) expect(stdout).not.to.include(sequence);
  });
});
