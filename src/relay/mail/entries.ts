import { crc32 } from 'node:zlib';
import { HOUR_MS } from '../../core/durations.js';
import type { DeviceAddress } from '../../wire/mailbox.js';
import type { Device } from '../storage/tables.js';

const POSITIONS_PER_MS = 1000;
const LONGEST_STEP = 2 ** 20;
const RECEIPT_ID_LENGTH = 43;

/**
 * Gives a new message or receipt its place in a locked mailbox. Positions keep up with the clock, so that a database
 * restored from a backup reuses no id that a client has seen, and no stored cursor lies ahead of new mail.
 */
export function takePosition(device: Device, date: number, expiresAt: number): number {
  device.nextExpiry = Math.min(device.nextExpiry ?? expiresAt, expiresAt);
  // After a wrong date the positions are ahead of the clock. Steps that depend on it still differ after a restore.
  const isAhead = device.lastPosition > (date + HOUR_MS) * POSITIONS_PER_MS;
  const step = isAhead ? 1 + (date % LONGEST_STEP) : 1;
  device.lastPosition = Math.max(device.lastPosition + step, date * POSITIONS_PER_MS);
  return device.lastPosition;
}

/** A message id and a cursor are a position in decimal. So is a receipt id, once padded. */
export const receiptIdOf = (position: number): string => String(position).padStart(RECEIPT_ID_LENGTH, '0');

/** Leaves out what is no id of ours. */
export const positionsOf = (ids: readonly string[] = []): number[] =>
  ids.map((id) => (/^\d+$/.test(id) ? Number(id) : NaN)).filter(Number.isSafeInteger);

export const formatAddress = ({ accountId, deviceId }: DeviceAddress): string => `${accountId}.${deviceId}`;

export function parseAddress(address: string): DeviceAddress {
  const dot = address.lastIndexOf('.');
  return { accountId: address.slice(0, dot), deviceId: Number(address.slice(dot + 1)) };
}

/** The body's part is taken first and apart, so that a fan-out reads its body once. */
export const checksumOfBody = (content: string): number => crc32(content);

export const checksumOf = (sender: string | null, head: string, ofBody = 0): number =>
  crc32(`${sender ?? ''} ${head}`, ofBody);
