import { SealstreamError } from '../../core/errors.js';
import { accountIdOf, accountName } from '../../wire/account-name.js';
import { proofText, type ProvenRegistration, type Registration } from '../../wire/accounts.js';
import { checkNewName } from '../../wire/hidden-characters.js';
import { MAX_DEVICE_ID } from '../../wire/limits.js';
import { NO_PERMIT, type Permit, type Vouch } from '../auth/assertions.js';
import { checkChallenge, checkProof } from '../auth/credentials.js';
import { hashOfAccessKey } from '../auth/secrets.js';
import type { Context } from '../context.js';
import { deleteAccount, type Listing, lockName, readAccounts, refuseRevoked, refuseSuspended } from '../directory.js';
import type { Reader, Transaction } from '../storage/port.js';
import { type Account, accounts, devices } from '../storage/tables.js';
import { linkInvalid, spendLink } from './devices.js';
import { membersWithoutOtherAdmin } from './groups.js';
import type { Handlers } from './handlers.js';
import { storeKeys } from './keys.js';

const BLANK_ACCOUNT = `INSERT INTO accounts (id, identity_key, access_key_hash, sealed_from_anyone, last_device_id)
  VALUES (?, '', '', 0, 0) ON CONFLICT DO NOTHING`;
const EMPTY_MAILBOX = { lastPosition: 0, messageCount: 0, messageBytes: 0, receiptCount: 0, expiredCount: 0 };

function checkProofs(context: Context, request: ProvenRegistration): void {
  if (request.accountId !== accountIdOf(accountName(request.account))) {
    throw new SealstreamError('INVALID_REQUEST', 'The accountId is not that of the account name');
  }
  checkChallenge(context, request.challenge);
  const text = proofText('register', request);
  checkProof(text, request.deviceKey, request.proof);
  checkProof(text, request.identityKey, request.identityProof);
}

/** The device id that this very registration got before. */
async function earlierAnswer(sql: Reader, request: Registration, account?: Listing): Promise<number | undefined> {
  await refuseRevoked(sql, request);
  refuseSuspended(account);
  return account?.devices.find(({ deviceKey }) => deviceKey === request.deviceKey)?.deviceId;
}

/** Ids keep counting, so that a peer's session with a removed device is not taken for one with a new device. */
function nextDeviceId({ lastDeviceId, devices }: Listing): number {
  let id = lastDeviceId;
  do id = (id % MAX_DEVICE_ID) + 1;
  while (devices.some(({ deviceId }) => deviceId === id));
  return id;
}

async function joined(tx: Transaction, account: Listing, request: Registration, now: number): Promise<Account> {
  if (request.identityKey !== account.identityKey) throw linkInvalid();
  await spendLink(tx, account, request.linkId ?? '', now);
  return account;
}

async function founded(tx: Transaction, old: Listing, request: Registration, permit: Permit): Promise<Account> {
  const { mayReregister, subjectHash } = permit;
  if (old.subjectHash !== null && old.subjectHash !== subjectHash) {
    throw new SealstreamError('ACCOUNT_EXISTS', 'This account name is taken, by a user with another JWT subject');
  }
  if (old.state === 'deleted') {
    if (old.subjectHash === null)
      throw new SealstreamError(
        'ACCOUNT_EXISTS',
        "This name was a deleted account's, and stays taken until the operator frees it",
      );
  } else if (old.devices.length === 0) checkNewName(accountName(request.account));
  else if (mayReregister) await deleteAccount(tx, old);
  else
    throw new SealstreamError(
      'ACCOUNT_EXISTS',
      'This account name is taken. Choose another, or join its account with a link code',
    );
  const { identityKey, accessKey, sealedFromAnyone = false } = request;
  return {
    ...old,
    state: null,
    subjectHash,
    identityKey,
    accessKeyHash: hashOfAccessKey(accessKey),
    sealedFromAnyone: Number(sealedFromAnyone),
  };
}

async function register(tx: Transaction, request: Registration, permit: Permit, now: number): Promise<number> {
  const { accountId, deviceKey, registrationId } = request;
  // A row to lock, for two who want one name at once. It is rolled back with a refusal.
  await tx.all(BLANK_ACCOUNT, accountId);
  const before = (await lockName(tx, accountId)) as Listing;
  const earlier = await earlierAnswer(tx, request, before);
  if (earlier !== undefined) return earlier;

  const account = await (request.linkId ? joined(tx, before, request, now) : founded(tx, before, request, permit));
  const deviceId = nextDeviceId(before);
  const [{ mailbox }] = (await tx.all(
    'UPDATE relay SET last_mailbox = last_mailbox + 1 RETURNING last_mailbox AS mailbox',
  )) as [{ mailbox: number }];
  await tx.insert(accounts, [{ ...account, lastDeviceId: deviceId }]);
  await tx.insert(devices, [
    { mailbox, accountId, deviceId, deviceKey, registrationId, createdAt: now, ...EMPTY_MAILBOX, nextExpiry: null },
  ]);
  await tx.all('INSERT INTO presence (mailbox) VALUES (?)', mailbox);
  await storeKeys(tx, mailbox, request);
  return deviceId;
}

export function registrationRoute(context: Context, vouch: Vouch): Handlers<'register'> {
  const { storage, runtime, secrets } = context;

  async function registerAnew(request: Registration): Promise<number> {
    const permit = request.linkId ? NO_PERMIT : await vouch(request.accountId, request.assertion);
    return storage.write((tx) => register(tx, request, permit, Math.floor(runtime.wallNow())));
  }

  /** Binds an account that has no subject yet. Its own device is asking, and needs no JWT, so a bad one is no error. */
  async function bindSubject({ accountId, assertion }: Registration): Promise<void> {
    const { subjectHash } = await vouch(accountId, assertion).catch(() => NO_PERMIT);
    const statement = 'UPDATE accounts SET subject_hash = ? WHERE id = ? AND subject_hash IS NULL';
    if (subjectHash !== null) await storage.write((tx) => tx.all(statement, subjectHash, accountId));
  }

  return {
    async register(request) {
      checkProofs(context, request);
      // A repeat is known before its assertion is judged, since that may have expired meanwhile.
      const account = (await readAccounts(storage, [request.accountId])).get(request.accountId);
      const deviceId = (await earlierAnswer(storage, request, account)) ?? (await registerAnew(request));
      if (account?.subjectHash === null) await bindSubject(request);
      const groupMembers = request.linkId ? [] : await membersWithoutOtherAdmin(storage, request.accountId);
      return { deviceId, trustRoot: secrets.trustRoot, ...(groupMembers.length > 0 && { groupMembers }) };
    },
  };
}
