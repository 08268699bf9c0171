import { readdirSync } from 'node:fs';
import { expect } from 'chai';
import { cleanUps } from '../relay/support/server.js';
import { bodies, next, setting } from './support.js';

describe('The command line in a script', () => {
  const later = cleanUps();
  const expectOneLine = ({ code, stderr }, cause) => {
    expect(stderr)
      .to.match(/^sealstream: .*\n$/)
      .and.match(cause);
    expect(code).to.equal(1);
  };

  it('gets through with every command that starts at once, at first use too', async () => {
    const { run, peer } = await setting(later);
    const texts = ['1', '2', '3', '4'];
    const ended = await Promise.all([...texts.map((text) => run(['send', 'peer', text])), run(['receive', '--drain'])]);
    expect(ended).to.eql(Array(5).fill({ code: 0, stdout: '', stderr: '' }));
    expect(bodies(await next(peer, 4))).to.have.members(texts);
  });

  it('registers nobody for a slip', async () => {
    const { run, shell, home } = await setting(later);
    const send = (args, env = {}) => run(['send', 'peer', ...args], env);
    expectOneLine(await send(['-all pumps stopped']), /put -- before/);
    expectOneLine(await send(['--all pumps stopped']), /put -- before/);
    expectOneLine(await send(['try', 'ls', '-a', 'there']), /"there" was not registered/);
    expectOneLine(await send(['']), /empty/);
    expectOneLine(await send(['hi'], { SEALSTREAM_ACCOUNT: '"me"' }), /still has its quotes/);
    expectOneLine(await send(['hi'], { SEALSTREAM_PASSPHRASE: 'sesame\r' }), /passphrase.*CR/);
    expectOneLine(await send(['--file', home]), /Cannot read --file .*directory/);
    expectOneLine(await shell(`sealstream send peer "$(printf 'caf\\351')"`).exited, /not UTF-8/);
    expectOneLine(await shell(`sealstream send peer hi --account "$(printf 'ren\\351')"`).exited, /not UTF-8/);
    expect(readdirSync(home)).to.eql([]);
  });

  it('fails when nobody will get a message, and says why', async () => {
    const { run, link } = await setting(later);
    expectOneLine(await run(['send', 'me', 'to myself']), /not sent/);
    expectOneLine(await run(['send', 'peer']), /Nothing was sent/);
    expectOneLine(await run(['chat', 'peer'], { input: '/var is full\n' }), /not sent.*no such command/);
    const secure = link.url.replace('http', 'https');
    expectOneLine(
      await run(['send', 'peer', 'hi', '--account', 'new', '--relay-url', secure]),
      /There is no TLS at 127/,
    );
  });
});
