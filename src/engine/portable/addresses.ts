import { bytesToHex, hexToBytes } from '@noble/hashes/utils.js';
import type { Bytes } from '../../core/bytes.js';
import type { Address } from '../engine.js';
import { byte, concat } from './primitives.js';
import { check } from './refusal.js';

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
const MAX_DEVICE_ID = 127;

export function uuidToBytes(uuid: string): Bytes {
  check(UUID.test(uuid), 'An id is not a UUID');
  return hexToBytes(uuid.replaceAll('-', ''));
}

export function uuidFromBytes(bytes: Bytes): string {
  check(bytes.length === 16, 'A UUID must have 16 bytes');
  return bytesToHex(bytes).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

export function checkedDeviceId(deviceId: number): number {
  check(Number.isInteger(deviceId) && deviceId >= 1 && deviceId <= MAX_DEVICE_ID, 'A device id is out of range');
  return deviceId;
}

/** libsignal's 17-byte form of an account. */
export const serviceIdOf = (accountId: string): Bytes => concat(byte(0), uuidToBytes(accountId));

const encodeAddress = ({ accountId, deviceId }: Address): Bytes =>
  concat(serviceIdOf(accountId), byte(checkedDeviceId(deviceId)));

/** What binds a first message to the two devices, so that it cannot be delivered as another's. */
export const encodeAddresses = (from: Address, to: Address): Bytes => concat(encodeAddress(from), encodeAddress(to));
