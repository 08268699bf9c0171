import { hmac } from '@noble/hashes/hmac.js';
import { sha256 } from '@noble/hashes/sha2.js';
import { fromBase64, toBase64Url, toUtf8 } from '../core/bytes.js';
import type { DeviceAddress } from '../wire/mailbox.js';
import { saltBytes } from './random.js';

const ID_LENGTH = 22;
const SERIAL_DIGITS = 14;

export function digest(text: string): string {
  return toBase64Url(sha256(toUtf8(text)));
}

/** The id under which recipients see a message. No other device can produce it. */
export function messageIdOf(sender: DeviceAddress, clientMessageId: string, tag: string): string {
  return digest(JSON.stringify([sender.accountId, sender.deviceId, clientMessageId, tag])).slice(0, ID_LENGTH);
}

/** Names a conversation in the store: by the other account's id, or by its group. */
export const conversationKey = (to: { accountId: string } | { groupId: string }): string =>
  'groupId' in to ? `group:${to.groupId}` : to.accountId;

/** Equal for equal sends, so it tells a repeat from a conflict long after the body is deleted. */
export function tagOf(secret: string, description: string, body: Uint8Array): string {
  const mac = hmac.create(sha256, fromBase64(secret)).update(toUtf8(description)).update(body).digest();
  return toBase64Url(mac).slice(0, ID_LENGTH);
}

/** A version 7 UUID. Ids that rise with time land on the same pages of an index, here and at the recipient. */
export function newClientMessageId(now: number): string {
  const time = Math.floor(Math.abs(now)).toString(16).padStart(12, '0');
  return `${time.slice(-12, -4)}-${time.slice(-4)}-7${crypto.randomUUID().slice(15)}`;
}

/** What a device confirms an edit under, so that the sender can delete its text. */
export const editId = (serial: number): string => `edit:${serial}`;
/** 0 for any other id. */
export const serialOfEdit = (id: string): number => Number(/^edit:(\d+)$/.exec(id)?.[1] ?? 0);

/** Names one envelope of one device. */
export function envelopeKey({ accountId, deviceId }: DeviceAddress, serial: number): string {
  return `${accountId}.${deviceId}.${serial}`;
}

/** The idempotency key of a sealed post, which must show nothing. */
export function sealedPostKey(): string {
  return toBase64Url(saltBytes(16));
}

/**
 * The idempotency key of an identified post. It starts with a serial, as the envelope does anyway. So a Relay receipt
 * leads back to its send with no index, and the Relay's own index is written in order.
 */
export function identifiedPostKey(serial: number): string {
  return serial.toString(16).padStart(SERIAL_DIGITS, '0') + toBase64Url(saltBytes(9));
}

export function serialOf(postKey: string): number {
  return parseInt(postKey.slice(0, SERIAL_DIGITS), 16) || 0;
}
