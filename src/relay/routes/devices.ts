import { SealstreamError } from '../../core/errors.js';
import { DEVICES_PER_ACCOUNT, LINK_LIFETIME_MS } from '../../wire/limits.js';
import type { Context } from '../context.js';
import { deviceRecords } from '../device-details.js';
import { type Listing, lockOwnAccount, refuseSuspended, revoke } from '../directory.js';
import type { Transaction } from '../storage/port.js';
import type { Handlers } from './handlers.js';

/** Past this, a device's oldest open link is closed. */
const OPEN_LINKS_PER_DEVICE = 5;

const OPEN_LINK = `SELECT payload, state FROM links JOIN devices USING (mailbox) JOIN accounts ON accounts.id = account_id
  WHERE links.id = ? AND expires_at > ? AND payload IS NOT NULL`;

export const linkInvalid = (): SealstreamError =>
  new SealstreamError('LINK_CODE_INVALID', 'The link code is wrong, used, expired, or for another account');

function checkRoom({ devices }: Listing): void {
  if (devices.length < DEVICES_PER_ACCOUNT) return;
  throw new SealstreamError('TOO_MANY_DEVICES', `An account may have ${DEVICES_PER_ACCOUNT} devices: remove one first`);
}

/** A spent link stays, emptied, until it expires, so that a late repeat of its creation cannot open it again. */
export async function spendLink(tx: Transaction, account: Listing, linkId: string, now: number): Promise<void> {
  const spent = await tx.all(
    'UPDATE links SET payload = NULL WHERE id = ? AND mailbox = ANY(?) AND expires_at > ? AND payload IS NOT NULL RETURNING id',
    linkId,
    account.devices.map(({ mailbox }) => mailbox),
    now,
  );
  if (spent.length === 0) throw linkInvalid();
  checkRoom(account);
}

export function deviceRoutes({
  storage,
  runtime,
}: Context): Handlers<'createLink' | 'readLink' | 'listDevices' | 'removeDevice'> {
  const now = (): number => Math.floor(runtime.wallNow());
  return {
    createLink: ({ linkId, payload }, { caller }) =>
      storage.write(async (tx) => {
        const { mailbox } = caller;
        const account = await lockOwnAccount(tx, caller);
        const [existing] = await tx.all<{ mailbox: number }>('SELECT mailbox FROM links WHERE id = ?', linkId);
        if (existing?.mailbox === mailbox) return {};
        if (existing) throw linkInvalid();
        checkRoom(account);
        await tx.all(
          `UPDATE links SET payload = NULL WHERE mailbox = ? AND payload IS NOT NULL AND id NOT IN (
            SELECT id FROM links WHERE mailbox = ? AND payload IS NOT NULL
              ORDER BY expires_at DESC LIMIT ${OPEN_LINKS_PER_DEVICE - 1}
          )`,
          mailbox,
          mailbox,
        );
        await tx.all('INSERT INTO links VALUES (?, ?, ?, ?)', linkId, mailbox, now() + LINK_LIFETIME_MS, payload);
        return {};
      }),

    async readLink({ linkId }) {
      const [link] = await storage.all<{ payload: string } & Pick<Listing, 'state'>>(OPEN_LINK, linkId, now());
      if (!link) throw linkInvalid();
      refuseSuspended(link);
      return { payload: link.payload };
    },

    listDevices: async (_, { caller }) => ({ devices: await deviceRecords(storage, caller.accountId) }),

    removeDevice: ({ deviceId }, { caller }) =>
      storage.write(async (tx) => {
        const { devices } = await lockOwnAccount(tx, caller);
        const device = devices.find((candidate) => candidate.deviceId === deviceId);
        if (!device) throw new SealstreamError('UNKNOWN_DEVICE', `This account has no device ${deviceId}`);
        if (devices.length === 1)
          throw new SealstreamError('INVALID_REQUEST', 'The last device cannot be removed. Delete the account instead');
        await revoke(tx, [device]);
        return {};
      }),
  };
}
