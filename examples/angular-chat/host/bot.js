import { setTimeout as pause } from 'node:timers/promises';

const TYPING_MS = 900;
export const BURST_MESSAGES = 500;

/** Reads each direct message, types for a moment, and says it back. */
export function echo(bot) {
  return bot.consume(async (message, { signal }) => {
    await bot.markRead([message]);
    if (message.groupId) return;
    const to = message.sender.account;
    await bot.send(to, '', { ephemeral: true, contentType: 'typing' }).catch(() => undefined);
    await pause(TYPING_MS, undefined, { signal });
    // The id makes the answer safe to repeat, should this message come again.
    await bot.enqueue(to, `You said: ${message.body}`, { clientMessageId: `echo-${message.id}` });
  });
}

/** Resolves when the Relay has them all. */
export async function burst(bot, to) {
  const bodies = Array.from({ length: BURST_MESSAGES }, (_, index) => `Message ${index + 1} of ${BURST_MESSAGES}`);
  await Promise.all(bodies.map((body) => bot.send(to, body)));
}
