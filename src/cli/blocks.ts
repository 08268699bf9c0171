import { firstValueFrom } from 'rxjs';
import { quoted } from '../wire/hidden-characters.js';
import { recipientOf } from './account.js';
import { catchUp, managing, type ManagingFlags, nameOf, show } from './managing.js';
import { slipIn } from './text-input.js';

/** Blocks or unblocks, and prints all that is blocked now. */
export async function changeBlocks(how: 'block' | 'unblock', given: string[], flags: ManagingFlags): Promise<void> {
  const targets = given.map((text) => {
    // Any name can be blocked, so a slip would leave the one that was meant unblocked, with no error.
    const slip = how === 'block' && slipIn(text);
    if (slip) throw new Error(`Cannot block ${quoted(text)}: it ${slip}`);
    return recipientOf(text, how);
  });
  await managing(flags, async (session) => {
    const { client } = session;
    // First, so that it covers the mail that waits.
    await Promise.all(targets.map((target) => client[how](target)));
    await catchUp(session);
    const blocked = await firstValueFrom(client.blocked$);
    show(
      flags,
      blocked,
      blocked.map((target) => [nameOf(target)]),
    );
  });
}
