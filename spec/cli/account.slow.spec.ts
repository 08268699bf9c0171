import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { SignJWT } from 'jose';
import { defaultStorePath } from '../../src/cli/store-path.js';
import { cleanUps } from '../relay/support/server.js';
import { bodies, next, setting } from './support.js';

describe("the command line's account", () => {
  const later = cleanUps();
  const secret = 's'.repeat(32);
  const registration = { secret, issuer: 'backend', audience: 'relay' };
  const jwt = (sub) =>
    new SignJWT({ sub, reregister: true, iss: 'backend', aud: 'relay' })
      .setProtectedHeader({ alg: 'HS256' })
      .setIssuedAt()
      .setExpirationTime('5m')
      .sign(Buffer.from(secret));
  const as = (name) => ({ getIdentityAssertion: () => jwt(name) });

  it('has one store for each account and Relay, however they are spelled', () => {
    const url = 'https://relay.example.com';
    expect(defaultStorePath(' Bob ', 'wss://RELAY.example.com/')).to.equal(defaultStorePath('bob', url));
    const paths = ['bob', '../bob', '.._bob', 'é'.repeat(128), 'è'.repeat(128)].map((n) => defaultStorePath(n, url));
    expect(new Set([...paths, defaultStorePath('bob', `${url}/other`)]).size).to.equal(6);
    for (const path of paths) expect(path).to.match(/sealstream\/\w[\w@.-]{1,70}$/);
  });

  it('takes a passphrase and a JWT from a variable or a file', async () => {
    const { run, home } = await setting(later, { registration }, as('peer'));
    const SEALSTREAM_PASSPHRASE = 'open sesame';
    const drain = (env, ...args) => run(['receive', '--drain', ...args], env);
    expect((await drain({ SEALSTREAM_PASSPHRASE })).stderr).to.match(/SEALSTREAM_JWT or --jwt-file/);
    writeFileSync(join(home, 'jwt'), `${await jwt('me')}\n`);
    expect((await drain({ SEALSTREAM_PASSPHRASE }, '--jwt-file', join(home, 'jwt'))).code).to.equal(0);
    expect((await drain({})).stderr).to.match(/encrypted.*SEALSTREAM_PASSPHRASE/);
    writeFileSync(join(home, 'passphrase'), '\ufeffopen sesame\r\n');
    expect((await drain({ SEALSTREAM_PASSPHRASE_FILE: join(home, 'passphrase') })).code).to.equal(0);

    const [store, ...others] = (readdirSync(home, { recursive: true }) as string[]).filter((f) => f.endsWith('.db'));
    expect(others).to.eql([]);
    expect(readFileSync(join(home, store), 'latin1')).not.to.include('SQLite');
  });

  it('joins an account by a link code, and exits when the device is removed', async () => {
    const { start, peer, client } = await setting(later);
    const first = await client('me');
    const { shown, exited } = start(['chat', 'peer'], { SEALSTREAM_LINK_CODE: await first.devices.createLinkCode() });
    await shown(/\* connected/);
    await first.send(peer.account, 'from the phone');
    await shown(/^me to peer: from the phone$/m);
    await first.devices.remove(2);
    const { code, stderr } = await exited;
    expect([code, stderr]).to.eql([1, 'sealstream: This device was removed from its account\n']);
  });

  it('holds mail for a changed key until --trust names its safety number', async () => {
    const { run, client } = await setting(later, { registration }, as('peer'));
    await run(['send', 'peer', 'before'], { SEALSTREAM_JWT: await jwt('me') } as any);
    const reinstalled = await client('peer', as('peer'));
    const { code, stderr } = await run(['send', 'peer', 'after']);
    const [, number] = /peer has a new key.*--trust (\d{60})/.exec(stderr);
    expect([code, number]).to.eql([3, (await reinstalled.safetyNumber('me')).replaceAll(' ', '')]);
    expect((await run(['receive', '--drain', '--trust', '0'.repeat(60)])).stderr).to.match(/has a new key/);
    expect((await run(['receive', '--drain', '--trust', number])).code).to.equal(0);
    expect(bodies(await next(reinstalled, 1))).to.eql(['after']);
  });

  it('drops mail under a key that --reject names, until --trust names the contact too', async () => {
    const { run, client } = await setting(later, { registration }, as('peer'));
    await run(['send', 'peer', 'before'], { SEALSTREAM_JWT: await jwt('me') } as any);
    const reinstalled = await client('peer', as('peer'));
    await reinstalled.send('me', 'doubtful');
    const drain = (...flags) => run(['receive', '--drain', ...flags]);
    const [, number] = /--trust (\d{60}).*--reject/.exec((await drain('--reject', '0'.repeat(60))).stderr);
    expect(await drain('--reject', number)).to.include({ code: 0, stdout: '' });
    expect((await drain()).stderr).not.to.match(/has a new key/);

    expect((await drain('--trust', `peer:${'0'.repeat(60)}`)).code).to.equal(1);
    expect((await run(['send', 'peer', 'after all', '--trust', `peer:${number}`])).code).to.equal(0);
    expect(bodies(await next(reinstalled, 1))).to.eql(['after all']);
  });
});
