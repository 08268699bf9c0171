import { SealstreamError } from '../../core/errors.js';
import type { Channel } from '../../protocol/key-storage.js';
import type { Contact } from '../../store/contacts.js';
import { quoted } from '../../wire/hidden-characters.js';
import type { DeviceRef } from '../../wire/keys.js';
import type { Uses } from '../core.js';
import type { KeyOperation } from '../key-operations.js';
import {
  CERTIFICATE_MARGIN_MS,
  EPHEMERAL_SESSION_MESSAGES,
  SEND_LIFETIME_MS,
  SIGNED_KEY_ROTATION_MS,
} from '../limits.js';
import type { RouteDeps } from './deps.js';
import type { Prerequisite } from './pipeline.js';

/** An account, or one device of it. */
export interface Destination {
  readonly accountId: string;
  readonly name?: string;
  readonly deviceId?: number;
  readonly channel: Channel;
  /** The group on whose behalf we write to it. */
  readonly groupId?: string;
}

export interface Seal {
  readonly certificate: string;
  /** A post under it must be accepted by then, or be made again. */
  readonly until: number;
}

/** All that it takes to encrypt for a destination. */
export interface Route {
  readonly contact: Contact;
  readonly devices: readonly DeviceRef[];
  readonly seal?: Seal;
}

/** Why there is no route yet: something must be fetched first, or the app must trust a changed identity. */
export type BlockedReason = Prerequisite | SealstreamError;

export const isBlocked = (found: Route | Seal | BlockedReason): found is BlockedReason =>
  typeof found === 'function' || found instanceof SealstreamError;

export function identityBlock(
  { config, lookups }: Pick<RouteDeps, 'config' | 'lookups'>,
  contact: Contact | undefined,
): BlockedReason | undefined {
  if (!contact?.changedKey) return undefined;
  const { accountId, name, changedKey } = contact;
  if (config.identityPolicy === 'trust-and-report') return (call) => lookups.trustKey(accountId, changedKey, call);
  return new SealstreamError(
    'UNTRUSTED_IDENTITY',
    `The identity of ${quoted(name ?? accountId)} has changed. See identityChanges$ and trustIdentity()`,
  );
}

/** Ends the ephemeral sessions long before the recipient could have missed too many messages, or lost the prekey. */
function renewEphemeralSessions({ now, sessions, write }: KeyOperation, contact: Contact): void {
  const { accountId, devices = [], ephemeral } = contact;
  const isYoung = ephemeral && Math.abs(now - ephemeral.since) < SIGNED_KEY_ROTATION_MS;
  if (isYoung && ephemeral.sent < EPHEMERAL_SESSION_MESSAGES) return;
  if (ephemeral) for (const { deviceId } of devices) sessions.archive({ accountId, deviceId }, 'ephemeral-out');
  write(({ contacts }) => contacts.update(accountId, { ephemeral: { since: now, sent: 0 } }));
}

/** The devices behind a destination, each with a session. */
export function devicesOf(deps: RouteDeps, op: KeyOperation, destination: Destination): Route | BlockedReason {
  const { accountId, name, deviceId: only, channel } = destination;
  const contact = op.tables.contacts.get(accountId);
  const claim =
    (deviceIds?: number[]): Prerequisite =>
    (call) =>
      deps.lookups.claimKeys({ accountId, name, channel, deviceIds, only }, call);
  const block = identityBlock(deps, contact);
  if (block) return block;

  const devices = contact?.devices?.filter(({ deviceId }) => (only ?? deviceId) === deviceId);
  const mayBeEmpty = accountId === deps.self.accountId && only === undefined;
  if (!contact || !devices || (devices.length === 0 && !mayBeEmpty))
    return claim(only === undefined ? undefined : [only]);
  if (channel === 'ephemeral-out') renewEphemeralSessions(op, contact);
  const lacking = devices.filter((device) => !op.sessions.canEncrypt({ accountId, ...device }, channel));
  return lacking.length > 0 ? claim(lacking.map(({ deviceId }) => deviceId)) : { contact, devices };
}

export function canSeal({ config, relay, self }: Uses<'config' | 'relay' | 'self'>): boolean {
  return config.sealedSender !== 'disabled' && !!(relay.sendUnidentified && relay.keys.certificate && self.trustRoot);
}

/** A recipient drops mail under an expired certificate, so we seal only by the Relay's clock. */
export function currentSeal({ clock, lookups }: RouteDeps, { tables, now }: KeyOperation): Seal | Prerequisite {
  if (!clock.isConfirmed) return lookups.confirmClock;
  const held = tables.settings.get('certificate');
  if (!held || held.expiresAt - now < CERTIFICATE_MARGIN_MS) return lookups.renewCertificate;
  return { certificate: held.certificate, until: held.expiresAt - SEND_LIFETIME_MS };
}

/** Like `devicesOf`, and sealed where it should be. Mail to our own account names nobody else, and goes identified. */
export function routeTo(deps: RouteDeps, op: KeyOperation, destination: Destination): Route | BlockedReason {
  const route = devicesOf(deps, op, destination);
  if (isBlocked(route) || destination.accountId === deps.self.accountId) return route;
  const isAdmitted = route.contact.accessKey ?? route.contact.sealedFromAnyone;
  if (deps.config.sealedSender !== 'required' && !(canSeal(deps) && isAdmitted)) return route;
  const seal = currentSeal(deps, op);
  return isBlocked(seal) ? seal : { ...route, seal };
}
