import { cleanUps, serve } from '../relay/support/server.js';
import { numbered } from '../relay/support/wire-client.js';
import { expectLevel } from './heap.js';
import { peersOf } from './light-peers.js';
import { BODY, open, until } from './support.js';

describe('The heap of a bot and its Relay', () => {
  const later = cleanUps();

  it('[B4] is level across 5,000 peers, each of whom writes, and gets an answer and a receipt', async () => {
    const { url, transport } = await serve(later);
    const bot = await open(later, url, 'bot');
    const writeAs = await peersOf(bot, transport);
    let [answered, lastPeer]: any[] = [0];
    bot.consume(({ sender }) => void bot.send(sender.account, BODY).then(() => answered++)).subscribe();

    await expectLevel('5,000 peers', {
      warmUps: 10,
      rounds: 50,
      async round(index) {
        lastPeer = (await Promise.all(numbered(100, 100 * index).map(writeAs))).at(-1);
        await until(() => answered === 100 * (index + 1));
      },
      settle: () => until(async () => (await lastPeer.pull()).messages.length === 2),
    });
  });
});
