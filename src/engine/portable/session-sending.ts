import type { Bytes } from '../../core/bytes.js';
import { type Ciphertext, CIPHERTEXT, type Encrypted, type PreKeyBundle, type Session } from '../engine.js';
import { readPublicKey } from './curve.js';
import { ratchetEncrypt } from './double-ratchet.js';
import { MAX_UNANSWERED_MS } from './limits.js';
import { initiate } from './pqxdh.js';
import { equal } from './primitives.js';
import type { Randomness } from './randomness.js';
import { check, present, refused, unlessRefused } from './refusal.js';
import { writePreKeyMessage } from './session-messages.js';
import { archiveCurrent, promote, readRecord, SESSION_VERSION, SessionRecord, type State } from './session-record.js';

/** libsignal refuses a record with a time from here on. */
const CLOCK_END_SECONDS = 2 ** 63;

export async function startSession(
  session: Session,
  bundle: PreKeyBundle,
  now: number,
  random: Randomness,
): Promise<Bytes | undefined> {
  const state = await initiate(session, bundle, now, random).catch(refused);
  return state && SessionRecord.encode(promote(readRecord(session.record) ?? { archived: [] }, state));
}

export function archiveSession(encoded: Bytes): Bytes | undefined {
  const record = readRecord(encoded);
  return record && SessionRecord.encode(archiveCurrent(record));
}

function canSend(state: State | undefined, now: number): state is State {
  if (!state?.sending || state.version < SESSION_VERSION || !state.spqr) return false;
  if (!state.pending) return true;
  const { sinceSeconds } = state.pending;
  return sinceSeconds < CLOCK_END_SECONDS && now <= sinceSeconds * 1000 + MAX_UNANSWERED_MS;
}

export function sendsTo(record: Bytes, now: number): number | undefined {
  const state = readRecord(record)?.current;
  return canSend(state, now) ? state.theirRegistrationId : undefined;
}

export function sendsUnder(record: Bytes, ratchetKey: Bytes): boolean {
  const sending = readRecord(record)?.current?.sending;
  return !!sending && !!unlessRefused(() => equal(readPublicKey(sending.ratchetKey), readPublicKey(ratchetKey)));
}

/** Until the peer answers, it may not have the session, so each message carries what it takes to make it. */
function ciphertextOf(state: State, inner: Bytes): Ciphertext {
  if (!state.pending) return { type: CIPHERTEXT.inSession, bytes: inner };
  const kyber = present(state.pendingKyber);
  const bytes = writePreKeyMessage({
    ...state.pending,
    identityKey: state.ourIdentity,
    inner,
    registrationId: state.ourRegistrationId,
    kyberKeyId: kyber.keyId,
    kyberCiphertext: kyber.ciphertext,
  });
  return { type: CIPHERTEXT.preKey, bytes };
}

export function encrypt(
  session: Session,
  identityKey: Bytes,
  plaintexts: readonly Bytes[],
  now: number,
  random: Randomness,
): Encrypted {
  const { current, archived } = readRecord(session.record) ?? { archived: [] };
  check(canSend(current, now), 'There is no session');
  check(equal(current.theirIdentity, readPublicKey(identityKey)), 'The session is with another identity');
  let state = current;
  const ciphertexts = plaintexts.map((plaintext) => {
    const encrypted = ratchetEncrypt(state, plaintext, session, random);
    state = encrypted.state;
    return ciphertextOf(state, encrypted.message);
  });
  const beginsChain = ciphertexts[0]?.type === CIPHERTEXT.inSession && current.sending?.chainKey?.index === 0;
  return { record: SessionRecord.encode({ current: state, archived }), ciphertexts, beginsChain };
}
