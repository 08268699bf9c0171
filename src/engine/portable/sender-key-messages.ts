import type { Bytes } from '../../core/bytes.js';
import { uuidFromBytes, uuidToBytes } from './addresses.js';
import { PUBLIC_KEY_BYTES, readPublicKey } from './curve.js';
import { byte, concat } from './primitives.js';
import { bytes, message, required, uint32, type ValueOf } from './protobuf.js';
import { check } from './refusal.js';

// The two messages of a sender key. Each begins with a byte whose high half is its version.

export const SENDER_KEY_VERSION = 3;
const VERSION_BYTE = byte((SENDER_KEY_VERSION << 4) | SENDER_KEY_VERSION);
const SIGNATURE_BYTES = 64;

const position = { distributionId: required(1, bytes), chainId: required(2, uint32), index: required(3, uint32) };
const DistributionBody = message({ ...position, chainKey: required(4, bytes), signingKey: required(5, bytes) });
const GroupBody = message({ ...position, ciphertext: required(4, bytes) });

type WithUuid<Body> = Omit<ValueOf<Body>, 'distributionId'> & { readonly distributionId: string };

function bodyOf(encoded: Bytes): Bytes {
  check((encoded[0] ?? 0) >> 4 === SENDER_KEY_VERSION, 'The version of a sender key is unknown');
  return encoded.subarray(1);
}

export const writeDistribution = (body: WithUuid<typeof DistributionBody>): Bytes =>
  concat(VERSION_BYTE, DistributionBody.encode({ ...body, distributionId: uuidToBytes(body.distributionId) }));

export function readDistribution(encoded: Bytes): WithUuid<typeof DistributionBody> {
  const body = DistributionBody.decode(bodyOf(encoded));
  check(body.chainKey.length === 32, 'A chain key must have 32 bytes');
  check(body.signingKey.length === PUBLIC_KEY_BYTES, 'A signing key must have 33 bytes');
  return { ...body, distributionId: uuidFromBytes(body.distributionId), signingKey: readPublicKey(body.signingKey) };
}

export function writeGroupMessage(body: WithUuid<typeof GroupBody>, sign: (signed: Bytes) => Bytes): Bytes {
  const signed = concat(VERSION_BYTE, GroupBody.encode({ ...body, distributionId: uuidToBytes(body.distributionId) }));
  return concat(signed, sign(signed));
}

export function readGroupMessage(encoded: Bytes): WithUuid<typeof GroupBody> & { signed: Bytes; signature: Bytes } {
  const [signed, signature] = [encoded.subarray(0, -SIGNATURE_BYTES), encoded.subarray(-SIGNATURE_BYTES)];
  const body = GroupBody.decode(bodyOf(signed));
  return { ...body, distributionId: uuidFromBytes(body.distributionId), signed, signature };
}
