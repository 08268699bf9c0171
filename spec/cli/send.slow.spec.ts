import { expect } from 'chai';
import { cleanUps } from '../relay/support/server.js';
import { bodies, next, setting } from './support.js';

describe('sealstream send', () => {
  const later = cleanUps();
  const silence = { code: 0, stdout: '', stderr: '' };

  it('sends its words, the bytes of a file, and lines in their order', async () => {
    const { run, peer } = await setting(later);
    const bytes = Uint8Array.from({ length: 256 }, (_, byte) => byte);
    const lines = Array.from({ length: 250 }, (_, index) => `line ${index}`);
    expect(await run(['send', 'peer', 'Hello,', 'you'])).to.eql(silence);
    expect(await run(['send', 'peer', '--file', '-', '--content-type', 'a/b'], { input: bytes })).to.eql(silence);
    expect(await run(['send', 'peer'], { input: `\ufeff${lines.join('\r\n')}\r\n\r\n` })).to.eql(silence);
    const [words, file, ...rest] = await next(peer, 252);
    expect([words.body, [...file.body], file.contentType]).to.eql(['Hello, you', [...bytes], 'a/b']);
    expect(bodies(rest)).to.eql(lines);
  });

  it('sends nothing twice when it is run again under one --id', async () => {
    const { run, peer } = await setting(later);
    await run(['send', 'peer', '--id', 'job'], { input: 'a\na\n' });
    expect(await run(['send', 'peer', '--id', 'job'], { input: 'a\na\nb\n' })).to.eql(silence);
    expect(bodies(await next(peer, 3))).to.eql(['a', 'a', 'b']);
  });

  it('says that a send is pending, and the next command sends it', async () => {
    const { run, drain, link, peer } = await setting(later);
    await drain();
    link.cut();
    const { code, stderr } = await run(['send', 'peer'], { input: 'one\ntwo\n' });
    expect(code).to.equal(3);
    expect(stderr).to.match(/^sealstream: 2 messages pending.*Do not send again.*Cannot reach a Relay.*\n$/);
    link.mend();
    expect(await run(['receive', '--drain'])).to.eql(silence);
    expect(bodies(await next(peer, 2))).to.eql(['one', 'two']);
  });

  it('sends each line as it comes, and ends on Ctrl-C', async () => {
    const { start, peer } = await setting(later);
    const { child, exited } = start(['send', 'peer']);
    child.stdin.write('now\n');
    expect(bodies(await next(peer, 1))).to.eql(['now']);
    child.kill('SIGINT');
    // The signal may overtake the Relay's answer, which leaves the send pending.
    expect((await exited).code).to.be.oneOf([130, 3]);
  });

  it('names the line at which it stopped', async () => {
    const { run, peer } = await setting(later);
    const { code, stderr } = await run(['send', 'peer'], { input: Buffer.from('fine\ncafé\n', 'latin1') });
    expect([code, bodies(await next(peer, 1))]).to.eql([1, ['fine']]);
    expect(stderr).to.match(/^sealstream: Line 2 is not UTF-8.* 1 other line sent.*\n$/);
  });

  it('gives one clear line and a non-zero exit for each mistake', async () => {
    const { run, link } = await setting(later);
    async function refused(args, cause, options = {}) {
      const { code, stderr } = await run(['send', ...args], options);
      expect(stderr)
        .to.match(/^sealstream: .*\n$/)
        .and.match(cause);
      expect(code).to.equal(1);
    }
    await refused(['nobody', 'hi'], /The message was not sent: .*account/);
    await refused(['peer', '--fiel', 'x'], /Did you mean --file/);
    await refused(['peer', 'hi', '--file', '-'], /either a message or --file/);
    await refused(['peer', '--file', '-'], /128 KiB/, { input: Buffer.alloc(131_073) });
    await refused(['peer', 'hi', '--account', 'peer'], /give the --store that registered it/);
    link.cut();
    await refused(['peer', 'hi', '--account', 'new'], /Cannot reach a Relay at http:\/\/127/);
  });
});
