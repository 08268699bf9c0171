import { SealstreamError } from '../../core/errors.js';
import type { Channel } from '../../crypto/key-storage.js';
import type { Contact } from '../../store/contacts.js';
import type { DeviceRef } from '../../wire/keys.js';
import type { Refusal } from '../../wire/posts.js';
import { deviceList } from '../contacts/pins.js';
import { trustChangedKey } from '../contacts/trust.js';
import type { Tx } from '../context.js';
import {
  CERTIFICATE_MARGIN_MS,
  EPHEMERAL_SESSION_MESSAGES,
  SEND_LIFETIME_MS,
  SIGNED_KEY_ROTATION_MS,
} from '../limits.js';
import type { Errand, Postal } from './postal.js';

/** An account, or one device of it. */
export interface Address {
  readonly accountId: string;
  readonly name?: string;
  readonly deviceId?: number;
  readonly channel: Channel;
  readonly groupId?: string;
}

export interface Seal {
  readonly certificate: string;
  /** A post under it must be accepted by then, or be made again. */
  readonly until: number;
}

/** All that encrypting for an address needs is at hand. */
export interface Route {
  readonly contact: Contact;
  readonly devices: readonly DeviceRef[];
  readonly seal?: Seal;
}

/** What stands between us and a route: an errand, or an identity that the app must trust first. */
export type Obstacle = Errand | SealstreamError;

export const isObstacle = (plan: Route | Seal | Obstacle): plan is Obstacle =>
  typeof plan === 'function' || plan instanceof SealstreamError;

export function identityObstacle(postal: Postal, contact: Contact | undefined): Obstacle | undefined {
  if (!contact?.changedKey) return undefined;
  const { accountId, name, changedKey } = contact;
  if (postal.config.identityPolicy === 'trust-and-report')
    return (call) => trustChangedKey(postal, accountId, changedKey, call);
  return new SealstreamError(
    'UNTRUSTED_IDENTITY',
    `The identity of ${JSON.stringify(name ?? accountId)} has changed. See identityChanges$ and trustIdentity()`,
  );
}

/** Ends the ephemeral sessions long before the recipient could have missed too many messages, or lost the prekey. */
function renewEphemeralSessions(tx: Tx, { accountId, devices = [], ephemeral }: Contact): void {
  if (
    ephemeral &&
    ephemeral.sent < EPHEMERAL_SESSION_MESSAGES &&
    Math.abs(tx.now - ephemeral.since) < SIGNED_KEY_ROTATION_MS
  )
    return;
  if (ephemeral) for (const { deviceId } of devices) tx.sessions.archive({ accountId, deviceId }, 'ephemeral-out');
  tx.contacts.update(accountId, { ephemeral: { since: tx.now, sent: 0 } });
}

/** The devices behind an address, each with a session. */
export function reach(postal: Postal, tx: Tx, { accountId, name, deviceId: only, channel }: Address): Route | Obstacle {
  const contact = tx.contacts.get(accountId);
  const want =
    (deviceIds?: number[]): Errand =>
    (call) =>
      postal.directory({ accountId, name, channel, deviceIds, only }, call);
  const obstacle = identityObstacle(postal, contact);
  if (obstacle) return obstacle;

  const devices = contact?.devices?.filter(({ deviceId }) => (only ?? deviceId) === deviceId);
  const mayBeEmpty = accountId === postal.self.accountId && only === undefined;
  if (!contact || !devices || (devices.length === 0 && !mayBeEmpty))
    return want(only === undefined ? undefined : [only]);
  if (channel === 'ephemeral-out') renewEphemeralSessions(tx, contact);
  const lacking = devices.filter((device) => !tx.sessions.canEncrypt({ accountId, ...device }, channel));
  return lacking.length > 0 ? want(lacking.map(({ deviceId }) => deviceId)) : { contact, devices };
}

export function canSeal({ config, relay, self }: Postal): boolean {
  return config.sealedSender !== 'disabled' && !!(relay.sendUnidentified && relay.keys.certificate && self.trustRoot);
}

/** A recipient drops mail under an expired certificate, so we seal only by the Relay's clock. */
export function currentSeal(postal: Postal, tx: Tx): Seal | Errand {
  if (!postal.clock.isConfirmed) return postal.confirmClock;
  const held = tx.settings.get('certificate');
  if (!held || held.expiresAt - tx.now < CERTIFICATE_MARGIN_MS) return postal.renewCertificate;
  return { certificate: held.certificate, until: held.expiresAt - SEND_LIFETIME_MS };
}

/** Like `reach`, and sealed where it should be. Mail to our own account names nobody else, and goes identified. */
export function route(postal: Postal, tx: Tx, address: Address): Route | Obstacle {
  const reached = reach(postal, tx, address);
  if (isObstacle(reached) || address.accountId === postal.self.accountId) return reached;
  const isRequired = postal.config.sealedSender === 'required';
  if (!isRequired && !(canSeal(postal) && (reached.contact.accessKey || reached.contact.sealedFromAnyone)))
    return reached;
  const seal = currentSeal(postal, tx);
  return isObstacle(seal) ? seal : { ...reached, seal };
}

/** Learns from a refusal. True if a new encryption may do better. */
export function learnFromRefusal(postal: Postal, tx: Tx, accountId: string, { code, devices }: Refusal): boolean {
  if (code === 'STALE_DEVICES') {
    tx.contacts.update(accountId, { devices: devices && deviceList(postal, accountId, devices) });
    return true;
  }
  if (code !== 'SEALED_SENDER_REFUSED') return false;
  // Most likely the account was registered anew, which the next look at its devices will show.
  tx.contacts.update(accountId, { accessKey: undefined, sealedFromAnyone: undefined, devices: undefined });
  return postal.config.sealedSender !== 'required';
}

const REFUSALS = new Map([
  ['UNKNOWN_ACCOUNT', 'The Relay has no such account'],
  ['MAILBOX_FULL', "The recipient's mailbox is full"],
  ['MESSAGE_TOO_LARGE', "The message is over the Relay's size limit"],
  ['REQUEST_TOO_LARGE', "The message is over the Relay's request size limit"],
  ['DEVICE_REVOKED', 'This device was removed from its account'],
  [
    'SEALED_SENDER_REFUSED',
    'The recipient takes no sealed mail from us yet. They must write first, or set acceptSealedFromAnyone',
  ],
]);

export function refusalError({ code }: Refusal): SealstreamError {
  return new SealstreamError(code, REFUSALS.get(code) ?? `The Relay refused the message: ${code}`, {
    retryable: code === 'MAILBOX_FULL',
  });
}

/** How often one post may come back for repair, or send us on an errand, before that counts as a failure. */
export const FRUITLESS_ROUNDS = 12;

export function noProgress(): SealstreamError {
  return new SealstreamError('INVALID_RESPONSE', "The Relay's answers keep contradicting each other", {
    retryable: true,
  });
}
