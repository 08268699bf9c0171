import { pippenger } from '@noble/curves/abstract/curve.js';
import { ristretto255 } from '@noble/curves/ed25519.js';
import { bytesToNumberBE, bytesToNumberLE, numberToBytesLE } from '@noble/curves/utils.js';
import { sha256 } from '@noble/hashes/sha2.js';
import type { Bytes } from '../../core/bytes.js';
import type { Endorsements, IssuedEndorsements } from '../engine.js';
import { uuidToBytes } from './addresses.js';
import { MAX_ENDORSEMENT_SECONDS, MIN_ENDORSEMENT_SECONDS } from './limits.js';
import { bigEndian, byte, concat, equal, piecesOf } from './primitives.js';
import { Reader } from './protobuf-wire.js';
import { check } from './refusal.js';
import { type Point, Sponge } from './sponge.js';

// The Relay endorses each member of a group, and proves that it used the key that it uses for everybody, so that a token
// cannot single out its holder. A token is the sum of the recipients' endorsements, unblinded and hashed.

const { Point: Ristretto } = ristretto255;
const { BASE, ZERO, Fn } = Ristretto;
/** Every serialised value begins with it. */
const FORMAT = byte(0);
const PUBLIC_PARAMS_POINTS = 21;
const DAY_SECONDS = 86_400;
const TOKEN_BYTES = 16;
/** The two equations that the proof is about, as libsignal encodes them. */
const STATEMENT = Uint8Array.of(2, 1, 1, 0, 2, 0, 1, 0, 3);

interface Response {
  readonly endorsements: readonly Bytes[];
  readonly challenge: bigint;
  readonly answer: bigint;
  readonly expirySeconds: number;
}

/** As libsignal does, its callers ignore bytes after the value. */
function readerOf(bytes: Bytes): Reader {
  const reader = new Reader(bytes);
  check(equal(reader.take(1), FORMAT), 'The format of a group value is unknown');
  return reader;
}

function readResponse(reader: Reader): Response {
  const endorsements = piecesOf(reader.take(32 * Number(reader.fixed64())), 32);
  check(reader.fixed64() === 64n, 'A proof must have 64 bytes');
  const [challenge, answer] = [Fn.fromBytes(reader.take(32)), Fn.fromBytes(reader.take(32))];
  return { endorsements, challenge, answer, expirySeconds: Number(reader.fixed64()) };
}

const readPoint = (reader: Reader): Point => Ristretto.fromBytes(reader.take(32));

/** The last of the Relay's public keys is the one for endorsements. */
function readRootKey(reader: Reader): Point {
  for (let i = 1; i < PUBLIC_PARAMS_POINTS; i++) readPoint(reader);
  return readPoint(reader);
}

function blindingKeyOf(masterKey: Bytes): bigint {
  check(masterKey.length === 32, 'A master key must have 32 bytes');
  const sponge = new Sponge('Signal_ZKGroup_20200424_GroupMasterKey_GroupSecretParams_DeriveFromMasterKey');
  sponge.absorb(masterKey);
  // The group's id and its blob key come first.
  sponge.bytes(32);
  sponge.bytes(32);
  return sponge.scalar();
}

/** The members as the Relay sees them, in the order of its endorsements. */
function blindMembers(members: readonly string[], key: bigint): { position: number; point: Point; doubled: Bytes }[] {
  const blinded = members.map((member, position) => {
    const point = new Sponge('Signal_ZKGroup_20200424_UID_CalcM1').absorb(uuidToBytes(member)).point().multiply(key);
    const doubled = point.double().toBytes();
    return { position, point, doubled, rank: bytesToNumberBE(doubled) };
  });
  return blinded.sort((a, b) => Number(a.rank - b.rank));
}

/** One proof covers all the members, through sums with weights that the Relay could not choose. */
function checkProof(response: Response, members: ReturnType<typeof blindMembers>, rootKey: Point): void {
  const { endorsements, challenge, answer, expirySeconds } = response;
  const tag = new Sponge('20240215_Signal_GroupSendEndorsement').absorb(bigEndian(expirySeconds, 8)).scalar();
  const dayKey = rootKey.add(BASE.multiplyUnsafe(tag));

  const weightBytes = new Sponge('Signal_ZKCredential_Endorsements_EndorsementResponse_ProofWeights_20240207')
    .absorb(dayKey.toBytes(), ...members.map(({ doubled }) => doubled), ...endorsements)
    .bytes(16 * (members.length - 1));
  const weights = [1n, ...piecesOf(weightBytes, 16).map((piece) => BigInt.asUintN(127, bytesToNumberLE(piece)))];
  const weightedSum = (points: Point[]): Point => pippenger(Ristretto, points, weights);
  const memberSum = weightedSum(members.map(({ point }) => point));
  const endorsementSum = weightedSum(endorsements.map((endorsement) => Ristretto.fromBytes(endorsement)));

  const commitment = (from: Point, to: Point): Bytes =>
    from.multiplyUnsafe(answer).subtract(to.multiplyUnsafe(challenge)).toBytes();
  const expected = new Sponge('POKSHO_Ristretto_SHOHMACSHA256')
    .absorb(STATEMENT, ...[BASE, endorsementSum, memberSum, dayKey].map((point) => point.toBytes()))
    .absorb(commitment(memberSum, endorsementSum), commitment(dayKey, BASE))
    .scalar();
  check(expected === challenge, 'The proof of the endorsements is wrong');
}

export function receiveEndorsements(issued: IssuedEndorsements): Endorsements {
  const response = readResponse(readerOf(issued.response));
  const secondsLeft = response.expirySeconds - Math.floor(issued.now / 1000);
  check(response.expirySeconds % DAY_SECONDS === 0, 'Endorsements must expire at midnight');
  check(secondsLeft >= MIN_ENDORSEMENT_SECONDS, 'Endorsements expire too soon');
  check(secondsLeft <= MAX_ENDORSEMENT_SECONDS, 'Endorsements expire too late');
  const own = uuidToBytes(issued.ownAccountId);
  const isMember = issued.members.some((member) => equal(uuidToBytes(member), own));
  check(isMember, 'The account is not among the members');
  check(response.endorsements.length === issued.members.length, 'Each member must have one endorsement');

  const members = blindMembers(issued.members, blindingKeyOf(issued.masterKey));
  checkProof(response, members, readRootKey(readerOf(issued.publicParams)));
  const endorsements: Bytes[] = [];
  members.forEach(({ position }, i) => (endorsements[position] = concat(FORMAT, response.endorsements[i] as Bytes)));
  return { endorsements, expiresAt: response.expirySeconds * 1000 };
}

export function groupToken(masterKey: Bytes, { endorsements, expiresAt }: Endorsements): Bytes {
  const sum = endorsements.reduce((total, endorsement) => total.add(readPoint(readerOf(endorsement))), ZERO);
  const token = sha256(sum.multiply(Fn.inv(blindingKeyOf(masterKey))).toBytes()).subarray(0, TOKEN_BYTES);
  return concat(FORMAT, numberToBytesLE(TOKEN_BYTES, 8), token, numberToBytesLE(Math.floor(expiresAt / 1000), 8));
}
