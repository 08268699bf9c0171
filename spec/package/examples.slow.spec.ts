import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { bodies, jsonLines, launch, next, setting } from '../cli/support.js';
import { cleanUps } from '../relay/support/server.js';

describe('the examples', () => {
  const later = cleanUps();
  const example = (name, env) => launch(later, [process.execPath, `examples/${name}`], env);

  it('bot.js answers text, also what came while it was down', async () => {
    const { peer, link, home } = await setting(later);
    const env = { RELAY_URL: link.url, STORE: join(home, 'bot.db') };
    const { shown, child, exited } = example('bot.js', env);
    await shown(/^connected$/m);
    await peer.send('bot', Uint8Array.of(1));
    await peer.send('bot', 'one');
    expect(bodies(await next(peer, 1))).to.eql(['ONE']);
    child.kill('SIGTERM');
    expect(await exited).to.include({ code: 0, stderr: '' });

    await peer.send('bot', 'two');
    example('bot.js', env);
    expect(bodies(await next(peer, 1))).to.eql(['TWO']);
  });

  it('wake-handler.js saves several pages of mail once, and exits by itself', async () => {
    const { peer, link, home } = await setting(later);
    const env = { RELAY_URL: link.url, STORE: join(home, 'bob.db'), INBOX: join(home, 'inbox') };
    const wake = async () =>
      expect(await example('wake-handler.js', env).exited).to.eql({ code: 0, stdout: 'Up to date\n', stderr: '' });
    await wake();
    const texts = Array.from({ length: 120 }, (_, index) => `message ${index}`);
    await Promise.all(texts.map((text) => peer.send('bob', text)));
    await wake();
    expect(bodies(jsonLines(readFileSync(env.INBOX, 'utf8')))).to.eql(texts);
    await wake();
    expect(jsonLines(readFileSync(env.INBOX, 'utf8'))).to.have.length(120);
  });
});
