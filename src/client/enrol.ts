import { hasCode, SealstreamError } from '../core/errors.js';
import { newAccountSecrets, newDeviceSecrets, publicKeyOf } from '../protocol/keys.js';
import { type LinkSecrets, linkSecrets } from '../protocol/link-code.js';
import type { Enrolment } from '../store/settings.js';
import type { Tables } from '../store/tables.js';
import type { AnonymousCall } from '../transport/relay-server.js';
import { accountIdOf } from '../wire/account-name.js';
import type { Registration } from '../wire/accounts.js';
import { checkNewName, quoted } from '../wire/hidden-characters.js';
import type { SignedPreKey } from '../wire/keys.js';
import type { Self, Uses } from './core.js';
import { deviceCalls, type LinkPayload, unlockLink } from './features/devices/link.js';
import { lockName } from './features/devices/names.js';
import { addPreKeys, publicHalves } from './features/keys/prekey-pool.js';
import type { Config } from './options.js';

interface Enrolling extends Uses<'config' | 'runtime' | 'engine' | 'store' | 'relay' | 'oneTimeKeys'> {
  readonly call: AnonymousCall;
}

/** After these the Relay holds nothing of ours, so the store goes back to empty. */
const REFUSED = ['ACCOUNT_EXISTS', 'ASSERTION_REFUSED', 'LINK_CODE_INVALID', 'TOO_MANY_DEVICES'];

function clear({ settings, keys, contacts }: Tables): void {
  settings.set('enrolment', undefined);
  settings.set('lastKeyId', undefined);
  keys.deleteAllPreKeys();
  contacts.clear();
}

async function readLink({ config, engine, relay, call }: Enrolling, secrets: LinkSecrets): Promise<LinkPayload> {
  const link = unlockLink(engine, secrets, await deviceCalls(relay).readLink(secrets.linkId, call));
  if (link.account !== config.account)
    throw new SealstreamError('LINK_CODE_INVALID', 'The link code belongs to another account');
  return link;
}

/** The keys are on disk before the Relay hears of them, so a lost answer cannot cost the name. */
function createKeys(
  { config, runtime, engine, oneTimeKeys }: Enrolling,
  tables: Tables,
  linkId: string | undefined,
  link: LinkPayload | undefined,
): Enrolment {
  const { identityPrivateKey, accessKey } = link ?? newAccountSecrets(engine);
  const { account } = config;
  const enrolment = {
    ...newDeviceSecrets(engine),
    account,
    identityPrivateKey,
    accessKey,
    linkId,
    trustRoot: link?.trustRoot,
  };
  clear(tables);
  tables.settings.set('enrolment', enrolment);
  addPreKeys(engine, tables, identityPrivateKey, Math.floor(runtime.wallNow()), { signed: true, oneTime: oneTimeKeys });
  for (const pin of link?.pins ?? []) tables.contacts.set(pin);
  tables.contacts.set({
    accountId: accountIdOf(account),
    name: account,
    identityKey: publicKeyOf(engine, identityPrivateKey),
    devices: link ? undefined : [],
  });
  return enrolment;
}

async function assertionFor({ getIdentityAssertion }: Config): Promise<string | undefined> {
  if (!getIdentityAssertion) return undefined;
  const assertion: unknown = await Promise.resolve()
    .then(getIdentityAssertion)
    .catch((cause: unknown) => {
      throw new SealstreamError('ASSERTION_REFUSED', 'getIdentityAssertion failed; see the cause', {
        cause,
        retryable: true,
      });
    });
  if (typeof assertion === 'string' && assertion.trim() !== '') return assertion.trim();
  throw new SealstreamError('INVALID_ARGUMENT', 'getIdentityAssertion must resolve to a JWT, as a string');
}

async function register(
  { config, engine, relay, call, store: { read, write } }: Enrolling,
  enrolment: Enrolment,
  isFresh: boolean,
): Promise<Enrolment> {
  const { account, identityPrivateKey, devicePrivateKey, registrationId, accessKey, linkId } = enrolment;
  const { signedKey, oneTimeKeys } = publicHalves(engine, read().keys.preKeysAbove(0));
  const sealedFromAnyone = config.acceptSealedFromAnyone;
  const registration: Registration = {
    account,
    accountId: accountIdOf(account),
    identityKey: publicKeyOf(engine, identityPrivateKey),
    deviceKey: publicKeyOf(engine, devicePrivateKey),
    signedKey: signedKey as SignedPreKey,
    ...{ registrationId, accessKey, oneTimeKeys, linkId, sealedFromAnyone },
    deviceName: config.deviceName && lockName(engine, enrolment, config.deviceName),
    assertion: linkId ? undefined : await assertionFor(config),
  };
  const { deviceId, trustRoot, groupMembers } = await relay.keys
    .register(registration, call)
    .catch(async (error: unknown) => {
      // Keys from an earlier run may have been registered without our hearing of it.
      if (isFresh && hasCode(error, ...REFUSED)) await write(clear);
      throw error;
    });
  const registered = { ...enrolment, deviceId, trustRoot: enrolment.trustRoot ?? trustRoot };
  await write(({ settings }) => {
    settings.set('enrolment', registered);
    settings.set('membersToAsk', groupMembers);
  });
  return registered;
}

/** A join whose answer was lost is finished first. A new code would leave that device on the account, with no owner. */
async function finishEarlier(enrolling: Enrolling, earlier: Enrolment): Promise<Enrolment | undefined> {
  const { linkCode } = enrolling.config;
  if (linkCode === undefined) return register(enrolling, earlier, false);
  if (earlier.linkId === undefined) return undefined;
  return register(enrolling, earlier, false).catch((error: unknown) => {
    if (!hasCode(error, ...REFUSED, 'DEVICE_REVOKED')) throw error;
    return undefined;
  });
}

/** Resumes a used store, or registers an empty one: as a new account, or by a link code as a further device. */
export async function enrol(enrolling: Enrolling): Promise<{ self: Self; link?: LinkPayload }> {
  const { config, store } = enrolling;
  const accountId = accountIdOf(config.account);
  const stored = store.read().settings.get('enrolment');
  let enrolment = stored?.account === config.account ? stored : undefined;
  let link: LinkPayload | undefined;

  if (!enrolment && stored?.deviceId !== undefined) {
    throw new SealstreamError('STORE_ACCOUNT_MISMATCH', `The store belongs to the account ${quoted(stored.account)}`);
  }
  if (enrolment && enrolment.deviceId === undefined) enrolment = await finishEarlier(enrolling, enrolment);
  if (!enrolment) {
    if (config.linkCode === undefined && !config.getIdentityAssertion) checkNewName(config.account);
    const secrets = config.linkCode === undefined ? undefined : linkSecrets(config.linkCode);
    link = secrets && (await readLink(enrolling, secrets));
    const fresh = await store.write((tables) => createKeys(enrolling, tables, secrets?.linkId, link));
    enrolment = await register(enrolling, fresh, true);
  }
  const { identityPrivateKey } = enrolment;
  let identityKey: string | undefined;
  const self = {
    ...enrolment,
    accountId,
    deviceId: enrolment.deviceId ?? 0,
    // On first use: the portable engine's first curve operation builds tables, which would hold a page's start up.
    get identityKey(): string {
      return (identityKey ??= publicKeyOf(enrolling.engine, identityPrivateKey));
    },
  };
  return { self, link };
}
