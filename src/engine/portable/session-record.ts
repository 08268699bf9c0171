import type { Bytes } from '../../core/bytes.js';
import { MAX_ARCHIVED_STATES } from './limits.js';
import {
  bytes,
  defaulted,
  embed,
  embedded,
  int32,
  message,
  nonEmpty,
  optional,
  repeated,
  uint32,
  uint64,
  type ValueOf,
} from './protobuf.js';
import { unlessRefused } from './refusal.js';
import { Spqr } from './spqr/record.js';

export const SESSION_VERSION = 4;

const SkippedSeed = message({
  index: defaulted(1, uint32),
  // Before the post-quantum ratchet, libsignal stored keys and not seeds. No session of ours has them.
  aesKey: nonEmpty(2, bytes),
  macKey: nonEmpty(3, bytes),
  iv: nonEmpty(4, bytes),
  seed: defaulted(5, bytes),
});

const Chain = message({
  ratchetKey: defaulted(1, bytes),
  /** Of the sending chain only. */
  ratchetPrivateKey: defaulted(2, bytes),
  chainKey: optional(3, message({ index: defaulted(1, uint32), key: defaulted(2, bytes) })),
  /** Newest first. */
  skipped: repeated(4, SkippedSeed),
});

export const State = message({
  version: defaulted(1, uint32),
  ourIdentity: defaulted(2, bytes),
  theirIdentity: defaulted(3, bytes),
  rootKey: defaulted(4, bytes),
  previousCounter: defaulted(5, uint32),
  sending: optional(6, Chain),
  /** Oldest first. */
  receiving: repeated(7, Chain),
  /** With `pendingKyber`, what the initiator repeats in every message until the peer answers. */
  pending: optional(
    9,
    message({
      oneTimeKeyId: optional(1, uint32),
      baseKey: defaulted(2, bytes),
      signedKeyId: defaulted(3, int32),
      sinceSeconds: defaulted(4, uint64),
    }),
  ),
  theirRegistrationId: defaulted(10, uint32),
  ourRegistrationId: defaulted(11, uint32),
  baseKey: defaulted(13, bytes),
  pendingKyber: optional(14, message({ keyId: defaulted(1, uint32), ciphertext: defaulted(2, bytes) })),
  spqr: nonEmpty(15, embedded(Spqr)),
});

export const SessionRecord = message({
  current: optional(1, State),
  /** Newest first. */
  archived: repeated(2, embedded(State)),
});

export type Chain = ValueOf<typeof Chain>;
export type State = ValueOf<typeof State>;
export type SessionRecord = ValueOf<typeof SessionRecord>;

export const readRecord = (record: Bytes | undefined): SessionRecord | undefined =>
  record && unlessRefused(() => SessionRecord.decode(record));

export const withoutPending = (state: State): State => ({ ...state, pending: undefined, pendingKyber: undefined });

export function archiveCurrent({ current, archived }: SessionRecord): SessionRecord {
  if (!current) return { archived };
  return { archived: [embed(State, withoutPending(current)), ...archived].slice(0, MAX_ARCHIVED_STATES) };
}

/** Makes `state` current, and archives the one that was. */
export const promote = (record: SessionRecord, state: State): SessionRecord => ({
  ...archiveCurrent(record),
  current: state,
});

/** A state of a record, and the record that results from going on with it. */
export interface Candidate {
  state(): State;
  recordWith(state: State): SessionRecord;
}

/** The states in the order in which a message is tried against them. */
export function* candidatesOf(record: SessionRecord): Generator<Candidate> {
  const { current, archived } = record;
  if (current) yield { state: () => current, recordWith: (state) => ({ current: state, archived }) };
  for (const chosen of archived)
    yield {
      state: () => chosen.value(),
      recordWith: (state) => promote({ current, archived: archived.filter((other) => other !== chosen) }, state),
    };
}
