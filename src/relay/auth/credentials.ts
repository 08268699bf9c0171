import { randomBytes, timingSafeEqual } from 'node:crypto';
import { PublicKey } from '@signalapp/libsignal-client';
import { HOUR_MS, MINUTE_MS } from '../../core/durations.js';
import { SealstreamError } from '../../core/errors.js';
import { fromBase64, toBase64 } from '../bytes.js';
import type { Context } from '../context.js';
import { findDevice, refuseSuspended, refuseUnknown } from '../directory.js';
import type { Device } from '../storage/tables.js';

export const TOKEN_LIFETIME_MS = HOUR_MS;
const LIFETIMES_MS = { challenge: 5 * MINUTE_MS, token: TOKEN_LIFETIME_MS };
/** How far the clock of the node that issued a credential may run ahead of ours. */
const CLOCK_SKEW_MS = 5 * MINUTE_MS;

type Kind = keyof typeof LIFETIMES_MS;

/** A credential is `issuedAt.fields.mac`, so any node can check it with no record of it. */
function issue({ secrets, runtime }: Context, kind: Kind, fields: readonly (string | number)[]): string {
  const claims = [Math.floor(runtime.wallNow()), ...fields].join('.');
  return `${claims}.${secrets.sign(`${kind} ${claims}`)}`;
}

function fieldsOf({ secrets, runtime }: Context, kind: Kind, credential: string): string[] | undefined {
  const end = credential.lastIndexOf('.');
  const claims = credential.slice(0, end);
  const [shown, due] = [Buffer.from(credential.slice(end + 1)), Buffer.from(secrets.sign(`${kind} ${claims}`))];
  if (shown.length !== due.length || !timingSafeEqual(shown, due)) return undefined;
  const [issuedAt, ...fields] = claims.split('.');
  const ageMs = runtime.wallNow() - Number(issuedAt);
  return ageMs >= -CLOCK_SKEW_MS && ageMs < LIFETIMES_MS[kind] ? fields : undefined;
}

const keyTagOf = (device: Device): string => fromBase64(device.deviceKey).toString('base64url');

export const issueChallenge = (context: Context): string =>
  issue(context, 'challenge', [randomBytes(16).toString('base64url')]);

export const issueToken = (context: Context, device: Device): string =>
  issue(context, 'token', [device.accountId, device.deviceId, keyTagOf(device)]);

export function checkChallenge(context: Context, challenge: string): void {
  if (fieldsOf(context, 'challenge', challenge)) return;
  throw new SealstreamError('UNAUTHORIZED', "The challenge has expired, or is not this Relay's", { retryable: true });
}

function isSigned(text: string, key: string, signature: string): boolean {
  try {
    return PublicKey.deserialize(fromBase64(key)).verify(Buffer.from(text), fromBase64(signature));
  } catch {
    return false;
  }
}

export function checkProof(text: string, key: string, signature: string): void {
  if (!isSigned(text, key, signature)) throw new SealstreamError('UNAUTHORIZED', 'A proof does not match its key');
}

/** The device is looked up every time, so that a removal or a suspension takes effect at once on every node. */
export async function authenticate(context: Context, token = ''): Promise<Device> {
  const [accountId, deviceId, keyTag = ''] = fieldsOf(context, 'token', token) ?? [];
  if (!accountId) throw new SealstreamError('UNAUTHORIZED', 'The device token is missing, invalid or expired');
  const device = await findDevice(context.storage, accountId, Number(deviceId));
  if (device && keyTagOf(device) === keyTag) return (refuseSuspended(device), device);
  return refuseUnknown(context.storage, { accountId, deviceKey: toBase64(Buffer.from(keyTag, 'base64url')) });
}
