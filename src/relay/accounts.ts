import { SealstreamError } from '../core/errors.js';
import { accountIdOf, accountName } from '../wire/account-name.js';
import type { Context } from './context.js';
import type { RelayAccounts } from './contract.js';
import { deleteAccount, type Listing, lockName } from './directory.js';
import type { Transaction } from './storage/port.js';

type Change = (tx: Transaction, account: Listing) => Promise<void>;

const unknownAccount = (): SealstreamError =>
  new SealstreamError('UNKNOWN_ACCOUNT', 'The Relay has no account of this name');

const settingState =
  (state: 'suspended' | null): Change =>
  async (tx, { id, devices }) => {
    if (devices.length === 0) throw unknownAccount();
    await tx.all('UPDATE accounts SET state = ? WHERE id = ?', state, id);
    const mailboxes = devices.map(({ mailbox }) => mailbox);
    // The mail that came during the suspension has woken nobody yet.
    tx.publish(state ? { type: 'suspended', mailboxes } : { type: 'messagesStored', mailboxes, mayWake: true });
  };

const remove: Change = async (tx, account) => (account.devices.length > 0 ? deleteAccount(tx, account) : undefined);

/** The next holder is somebody else, who starts with empty quotas and is the admin of no group. */
const freeName: Change = async (tx, { id, devices }) => {
  if (devices.length > 0)
    throw new SealstreamError('ACCOUNT_EXISTS', 'An account has this name. Remove the account first');
  await tx.all('UPDATE accounts SET state = NULL, subject_hash = NULL WHERE id = ?', id);
  await tx.all('UPDATE group_members SET is_admin = 0 WHERE account_id = ? AND is_admin = 1', id);
  await tx.all("UPDATE attachments SET account_id = '' WHERE account_id = ?", id);
  await tx.all('DELETE FROM group_authors WHERE account_id = ?', id);
};

/** The operator's commands. */
export function manageAccounts({ storage, settings }: Context): RelayAccounts {
  const command = (action: keyof RelayAccounts, change: Change) => async (name: string) => {
    const accountId = accountIdOf(accountName(name));
    await storage.write(async (tx) => {
      const account = await lockName(tx, accountId);
      if (!account) throw unknownAccount();
      await change(tx, account);
    });
    settings.logger.info({ action, accountId }, 'The operator changed an account');
  };
  return {
    suspend: command('suspend', settingState('suspended')),
    resume: command('resume', settingState(null)),
    remove: command('remove', remove),
    freeName: command('freeName', freeName),
  };
}
