import type { Context } from '../context.js';
import type { RelayAccounts } from '../contract.js';
import { deleteAccount, lockOwnAccount } from '../directory.js';
import { replaceSecret, stopSharing } from '../presence/states.js';
import type { Handlers } from './handlers.js';

export function accountRoutes(
  { storage }: Context,
  accounts: RelayAccounts,
): Handlers<'deleteAccount' | 'updatePresence' | keyof RelayAccounts> {
  const asOperator =
    (action: keyof RelayAccounts) =>
    ({ account }: { account: string }): Promise<object> =>
      accounts[action](account).then(() => ({}));

  return {
    suspend: asOperator('suspend'),
    resume: asOperator('resume'),
    remove: asOperator('remove'),
    freeName: asOperator('freeName'),

    deleteAccount: (_, { caller }) =>
      storage.write(async (tx) => {
        await deleteAccount(tx, await lockOwnAccount(tx, caller));
        return {};
      }),

    updatePresence: (update, { caller }) =>
      storage.write(async (tx) => {
        const { id } = await lockOwnAccount(tx, caller);
        await replaceSecret(tx, id, update);
        if (!update.shares) await stopSharing(tx, caller.mailbox);
        tx.publish({ type: 'presenceChanged', accountIds: [id] });
        return {};
      }),
  };
}
