import type { AccountKeys, KeyClaim, KeyUpload, PreKey, SignedPreKey } from '../../wire/keys.js';
import { ONE_TIME_KEYS_PER_UPLOAD } from '../../wire/limits.js';
import type { Context } from '../context.js';
import { setName } from '../device-details.js';
import { deviceRevoked, type Listing, lockAccounts, lockOwnAccount, readAccounts } from '../directory.js';
import type { Reader, Transaction } from '../storage/port.js';
import { type Device, oneTimeKeys } from '../storage/tables.js';
import type { Handlers } from './handlers.js';

/** Past this, the lowest ids go, as if they had been claimed. */
const ONE_TIME_KEYS_PER_DEVICE = 2 * ONE_TIME_KEYS_PER_UPLOAD;

interface Held {
  readonly lastKeyId: number;
  readonly oneTimeKeyCount: number;
  readonly name: string | null;
  readonly presenceHash: string | null;
}

const HELD = `SELECT last_key_id AS "lastKeyId", name,
    (SELECT COUNT(*) FROM one_time_keys WHERE mailbox = signed_keys.mailbox) AS "oneTimeKeyCount",
    (SELECT presence_hash FROM accounts WHERE id = ?) AS "presenceHash"
  FROM signed_keys LEFT JOIN device_details USING (mailbox) WHERE mailbox = ?`;
const SIGNED_KEYS = 'SELECT mailbox, prekey FROM signed_keys WHERE mailbox = ANY(?)';
const SPEND_ONE_TIME_KEYS = `DELETE FROM one_time_keys WHERE (mailbox, key_id) IN (
    SELECT mailbox, MIN(key_id) FROM one_time_keys WHERE mailbox = ANY(?) GROUP BY mailbox
  ) RETURNING mailbox, prekey`;

/** Fields are picked, since an upload may carry unknown ones of any size. */
const PREKEY_FIELDS = ['keyId', 'publicKey', 'kyberKey', 'kyberSignature'];
const stored = (key: PreKey, ...more: string[]): string => JSON.stringify(key, [...PREKEY_FIELDS, ...more]);

/** Takes the keys of an upload that are new, and its name for the device. The device's account is locked. */
export async function storeKeys(tx: Transaction, mailbox: number, upload: KeyUpload): Promise<void> {
  const [held = { lastKeyId: 0, prekey: '' }] = await tx.all<{ lastKeyId: number; prekey: string }>(
    'SELECT last_key_id AS "lastKeyId", prekey FROM signed_keys WHERE mailbox = ?',
    mailbox,
  );
  const isNew = (key?: PreKey): key is PreKey => key !== undefined && key.keyId > held.lastKeyId;
  const fresh = new Map(upload.oneTimeKeys.filter(isNew).map((key) => [key.keyId, stored(key)]));
  await tx.all('DELETE FROM one_time_keys WHERE mailbox = ? AND key_id < ?', mailbox, upload.dropBelow ?? 0);
  await tx.insert(
    oneTimeKeys,
    [...fresh].map(([keyId, prekey]) => ({ mailbox, keyId, prekey })),
  );
  await tx.all(
    `DELETE FROM one_time_keys WHERE mailbox = ? AND key_id <= (
      SELECT key_id FROM one_time_keys WHERE mailbox = ? ORDER BY key_id DESC LIMIT 1 OFFSET ${ONE_TIME_KEYS_PER_DEVICE}
    )`,
    mailbox,
    mailbox,
  );
  await tx.all(
    `INSERT INTO signed_keys VALUES (?, ?, ?)
      ON CONFLICT (mailbox) DO UPDATE SET last_key_id = excluded.last_key_id, prekey = excluded.prekey`,
    mailbox,
    Math.max(held.lastKeyId, upload.signedKey?.keyId ?? 0, ...fresh.keys()),
    isNew(upload.signedKey) ? stored(upload.signedKey, 'signature') : held.prekey,
  );
  await setName(tx, mailbox, upload.deviceName);
}

async function keysBy<Key>(sql: Reader, statement: string, mailboxes: readonly number[]): Promise<Map<number, Key>> {
  const rows = await sql.all<{ mailbox: number; prekey: string }>(statement, mailboxes);
  return new Map(rows.map(({ mailbox, prekey }) => [mailbox, JSON.parse(prekey) as Key]));
}

async function claim(
  sql: Reader,
  found: Map<string, Listing>,
  { accounts, oneTime }: KeyClaim,
  caller: Device,
): Promise<AccountKeys[]> {
  const mailboxes = accounts.flatMap(({ accountId, deviceIds }) =>
    (found.get(accountId)?.devices ?? [])
      .filter(({ mailbox, deviceId }) => mailbox !== caller.mailbox && (deviceIds?.includes(deviceId) ?? true))
      .map(({ mailbox }) => mailbox),
  );
  const signed = await keysBy<SignedPreKey>(sql, SIGNED_KEYS, mailboxes);
  const spent = oneTime ? await keysBy<PreKey>(sql, SPEND_ONE_TIME_KEYS, mailboxes) : undefined;
  const listed = new Set(accounts.flatMap(({ accountId }) => found.get(accountId) ?? []));
  return [...listed].map(({ id, identityKey, sealedFromAnyone, devices }) => ({
    accountId: id,
    identityKey,
    sealedFromAnyone: sealedFromAnyone === 1,
    devices: devices.map(({ mailbox, deviceId, registrationId }) => ({
      deviceId,
      registrationId,
      signedKey: signed.get(mailbox),
      oneTimeKey: spent?.get(mailbox),
    })),
  }));
}

export function keyRoutes({ storage, runtime }: Context): Handlers<'keyStatus' | 'uploadKeys' | 'claimKeys'> {
  return {
    async keyStatus(_, { caller }) {
      const [held] = await storage.all<Held>(HELD, caller.accountId, caller.mailbox);
      if (!held) throw deviceRevoked();
      return {
        lastKeyId: held.lastKeyId,
        oneTimeKeyCount: held.oneTimeKeyCount,
        time: Math.floor(runtime.wallNow()),
        expiredMessageCount: caller.expiredCount,
        deviceName: held.name ?? undefined,
        hasPresenceSecret: held.presenceHash !== null || undefined,
      };
    },

    uploadKeys: (upload, { caller }) =>
      storage.write(async (tx) => {
        const { id } = await lockOwnAccount(tx, caller);
        await storeKeys(tx, caller.mailbox, upload);
        if (upload.sealedFromAnyone !== undefined) {
          await tx.all('UPDATE accounts SET sealed_from_anyone = ? WHERE id = ?', Number(upload.sealedFromAnyone), id);
        }
        return {};
      }),

    async claimKeys(request, { caller, spendClaims }) {
      const ids = request.accounts.map(({ accountId }) => accountId);
      if (!request.oneTime)
        return { accounts: await claim(storage, await readAccounts(storage, ids), request, caller) };
      spendClaims(ids.length);
      return { accounts: await storage.write(async (tx) => claim(tx, await lockAccounts(tx, ids), request, caller)) };
    },
  };
}
