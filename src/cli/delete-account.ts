import { existsSync, rmSync } from 'node:fs';
import { createInterface } from 'node:readline/promises';
import { hasCode } from '../core/errors.js';
import { accountName } from '../wire/account-name.js';
import { quoted } from '../wire/hidden-characters.js';
import { storePathOf } from './account.js';
import { managing, type ManagingFlags, show } from './managing.js';
import { noteFile } from './turns.js';

export interface DeleteFlags extends ManagingFlags {
  yes?: boolean;
}

async function confirm(account: string): Promise<void> {
  const warning = `This deletes the account ${quoted(account)} on all its devices, for good`;
  if (!process.stdin.isTTY) throw new Error(`${warning}. If that is meant, give --yes`);
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`${warning}. Type "delete" to go on: `).catch(() => '');
  terminal.close();
  if (answer.trim().toLowerCase() !== 'delete') throw new Error('Nothing was deleted');
}

export async function deleteAccount(flags: DeleteFlags): Promise<void> {
  const account = accountName(flags.account);
  // Any other command would register the name.
  if (!existsSync(storePathOf(flags)))
    throw new Error(`There is no store for ${quoted(account)} at ${storePathOf(flags)}`);
  if (!flags.yes) await confirm(account);
  await managing(flags, ({ client }) => client.deleteAccount()).catch((error: Error) => {
    // Opening the store has finished what an earlier command began.
    if (hasCode(error.cause, 'ACCOUNT_DELETED')) return;
    throw (error.cause as { pending?: boolean } | undefined)?.pending
      ? new Error(`${error.message}. Run the command again to finish`, { cause: error })
      : error;
  });
  for (const path of [storePathOf(flags), noteFile(storePathOf(flags))]) rmSync(path, { force: true });
  show(flags, { deleted: account }, [[`Deleted the account ${account}`]]);
}
