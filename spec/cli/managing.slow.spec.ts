import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import jsQR from 'jsqr';
import { cleanUps } from '../relay/support/server.js';
import { ACTIVE, bodies, HOSTILE, inTerminal, next, setting } from './support.js';

const adminToken = 't'.repeat(32);

/** What a camera sees of white half blocks on black, at four pixels to a module. */
function scan(screen: string) {
  const lines = [...screen.matchAll(/\[97;40m([ █▀▄]+)/g)].map(([, line]) => [...line]);
  const rows = lines.flatMap((line) => ['█▀', '█▄'].map((light) => line.map((cell) => light.includes(cell))));
  const pixels = rows.flatMap((row) =>
    Array(4)
      .fill(row.flatMap((isLight) => Array(16).fill(isLight ? 255 : 0)))
      .flat(),
  );
  return (jsQR as any)(Uint8ClampedArray.from(pixels), rows[0].length * 4, rows.length * 4, {
    inversionAttempts: 'dontInvert',
  })?.data;
}

describe('The commands that manage', () => {
  const later = cleanUps();

  async function commands(relayOptions = {}) {
    const all = await setting(later, relayOptions);
    async function json(args, env?) {
      const { code, stdout, stderr } = await all.run([...args, '--json'], env);
      expect([code, stderr]).to.eql([0, '']);
      return JSON.parse(stdout);
    }
    async function refusal(args, env?) {
      const { code, stdout, stderr } = await all.run(args, env);
      expect([code, stdout]).to.eql([1, '']);
      return stderr;
    }
    return { ...all, json, refusal };
  }

  it('link a device by a QR code, list devices by name, and remove one', async () => {
    const { shell, client, json, run, refusal } = await commands();
    const { stdout } = await shell(inTerminal('sealstream devices link --device-name Desk')).exited;
    const linkCode = scan(stdout);
    expect(stdout).to.include(linkCode);
    await client('me', { linkCode, deviceName: `Phone${HOSTILE}` });

    expect((await json(['devices'])).map(({ name, current }) => [name, current])).to.eql([
      ['Desk', true],
      [`Phone${HOSTILE}`, false],
    ]);
    const listed = (await run(['devices', '-a', 'me', 'list'])).stdout;
    expect(listed).to.match(/^1\tDesk\tlinked [\d-]{10}\tthis device\n2\tPhone.+\tlast seen [\d-]{10}\n$/);
    expect(listed.replaceAll('\t', '')).not.to.match(ACTIVE);
    expect(await refusal(['devices', 'rm', '2'])).to.include('"rm" is no command of devices');
    expect(await json(['devices', 'remove', '2'])).to.eql({ removed: 2 });
    expect(await refusal(['devices', 'remove', '2'])).to.include('device');
    expect((await run(['devices', 'link'])).stdout).to.match(/^([\da-f]{4}[-\n]){8}$/);
  });

  it('show invitations without taking a message, and change a group', async () => {
    const { json, run, refusal, peer, client, drain } = await commands();
    await Promise.all([client('carol'), json(['groups'])]);
    const theirs = await peer.groups.create({ title: HOSTILE, members: ['me'] });
    await peer.send(theirs, 'waits');
    expect(await json(['groups', 'list'])).to.eql([theirs]);
    expect((await run(['groups'])).stdout.replaceAll('\t', '')).not.to.match(ACTIVE);
    expect(bodies(await drain())).to.eql(['waits']);

    const id = `group:${(await json(['groups', 'create', 'Hike', 'Peer'])).groupId}`;
    for (const args of [
      ['add', id, 'carol'],
      ['remove', id, 'peer'],
      ['rename', id, 'A walk'],
    ])
      await json(['groups', ...args]);
    expect(await refusal(['groups', 'demote', id, 'me'])).to.include('at least one admin');
    await json(['groups', 'promote', id, 'carol']);
    expect((await run(['groups', 'demote', id, 'me'])).stdout).to.equal(`${id}\tA walk\tcarol (admin), me\n`);
    expect(await json(['groups', 'leave', id])).to.deep.include({ isMember: false, members: ['carol'] });
  });

  it('block what already waits, offline too, and unblock', async () => {
    const { json, run, refusal, peer, drain, link } = await commands();
    expect(await json(['block'])).to.eql([]);
    await peer.send('me', 'abuse');
    link.cut();
    const offline = await run(['block', 'Peer', 'other']);
    expect([offline.code, offline.stdout.split('\n').sort()]).to.eql([0, ['', 'other', 'peer']]);
    link.mend();
    expect(await drain()).to.eql([]);
    expect(await refusal(['block', '"peer"'])).to.include('quotes');
    expect(await json(['unblock', 'peer'])).to.eql(['other']);
    await peer.send('me', 'sorry');
    expect(bodies(await drain())).to.eql(['sorry']);
  });

  it('delete an account only when that is confirmed', async () => {
    const { json, run, shell, refusal, peer, home } = await commands();
    const files = () =>
      (readdirSync(home, { recursive: true }) as string[]).filter((name) => /\.db(?!-f?lock)/.test(name));
    expect(await refusal(['account', 'delete', '--yes'])).to.include('There is no store');
    for (const account of ['me', 'you']) await run(['send', '-a', account, 'peer', 'hi']);
    expect(files()).not.to.eql([]);
    expect(await refusal(['account', 'delete'])).to.include('--yes');
    for (const [answer, outcome] of [
      ['no', /Nothing was deleted/],
      ['delete', /Deleted the account me/],
    ] as const) {
      const { child, shown, exited } = shell(inTerminal('sealstream account delete'));
      await shown(/Type "delete"/);
      child.stdin.write(`${answer}\r`);
      expect((await exited).stdout).to.match(outcome);
    }
    expect(await json(['account', 'delete', '--yes', '-a', 'You'])).to.eql({ deleted: 'you' });
    expect(await refusal(['account', 'delete', '--yes'])).to.include('There is no store');
    expect(files()).to.eql([]);
    expect(bodies(await next(peer, 2))).to.eql(['hi', 'hi']);
    for (const name of ['me', 'you'])
      expect(await peer.send(name, 'hi').catch(({ code }) => code)).to.equal('UNKNOWN_ACCOUNT');
  });

  it('suspend, resume and remove an account, and free its name, with the admin token', async () => {
    const { json, start, run, refusal, home, peer, client, link } = await commands({ adminToken });
    const env = { SEALSTREAM_ADMIN_TOKEN: adminToken };
    await run(['groups']);
    await peer.send('me', 'hi');
    const receiving = start(['receive']);
    await receiving.shown(/hi/);
    expect(await json(['admin', 'suspend', 'Me'], env)).to.eql({ action: 'suspend', account: 'me' });
    expect((await receiving.exited).stderr).to.include('has suspended this account');
    expect(await refusal(['devices', 'link'])).to.include('has suspended this account');

    writeFileSync(join(home, 'token'), `${adminToken}\r\n`);
    expect((await run(['admin', 'resume', 'me', '--admin-token-file', join(home, 'token')])).stdout).to.equal(
      'Resumed me\n',
    );
    expect(await refusal(['admin', 'free-name', 'me'], env)).to.include('Remove the account first');
    for (const action of ['remove', 'free-name']) await json(['admin', action, 'me'], env);
    expect(await client('me')).to.include({ deviceId: 2 });

    expect(await refusal(['admin', 'suspend', 'me'])).to.include('SEALSTREAM_ADMIN_TOKEN');
    expect(await refusal(['admin', 'suspend', 'me', '--admin-token', 'wrong'])).to.include('missing or wrong');
    expect(await refusal(['admin', 'suspend', 'nobody'], env)).to.include('no account');
    expect(await (await commands()).refusal(['admin', 'suspend', 'peer'], env)).to.include('takes no admin commands');
    link.cut();
    expect(await refusal(['admin', 'suspend', 'me'], env))
      .to.include('Cannot reach a Relay')
      .and.not.to.include(adminToken);
  });
});
