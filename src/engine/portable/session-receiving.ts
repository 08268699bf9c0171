import type { Bytes } from '../../core/bytes.js';
import {
  type Ciphertext,
  CIPHERTEXT,
  type Decrypted,
  type PrivatePreKey,
  type Session,
  type Undecrypted,
} from '../engine.js';
import { DuplicateMessage, ratchetDecrypt } from './double-ratchet.js';
import { checkOwnJump } from './own-jump.js';
import { respond } from './pqxdh.js';
import { copy, equal } from './primitives.js';
import type { Randomness } from './randomness.js';
import { check, refused, unlessRefused } from './refusal.js';
import {
  type InSessionMessage,
  type PreKeyMessage,
  readInSessionMessage,
  readPreKeyMessage,
} from './session-messages.js';
import { type Candidate, candidatesOf, promote, readRecord, SessionRecord } from './session-record.js';

/** What stays the same for a batch. */
interface Receiver {
  readonly session: Session;
  readonly preKeys: readonly PrivatePreKey[];
  readonly random: Randomness;
}

interface Opened {
  readonly record: SessionRecord;
  readonly decrypted: Decrypted;
}

async function openWith(candidate: Candidate, message: InSessionMessage, receiver: Receiver): Promise<Opened> {
  const { state, plaintext } = await ratchetDecrypt(candidate.state(), message, receiver.session, receiver.random);
  return { record: candidate.recordWith(state), decrypted: { plaintext, identityKey: copy(state.theirIdentity) } };
}

async function openInSession(record: SessionRecord, message: InSessionMessage, receiver: Receiver): Promise<Opened> {
  for (const candidate of candidatesOf(record)) {
    try {
      return await openWith(candidate, message, receiver);
    } catch (error) {
      if (error instanceof DuplicateMessage) throw error;
      refused(error);
    }
  }
  throw new Error('No state decrypts the message');
}

/** The state that an earlier message with the same base key made. */
function stateStartedBy(record: SessionRecord, message: PreKeyMessage): Candidate | undefined {
  for (const candidate of candidatesOf(record)) {
    const { version, baseKey, theirIdentity } = candidate.state();
    if (version !== message.version || !equal(baseKey, message.baseKey)) continue;
    check(equal(theirIdentity, message.identityKey), 'A prekey message names another identity than its session');
    return candidate;
  }
  return undefined;
}

async function openPreKey(record: SessionRecord, message: PreKeyMessage, receiver: Receiver): Promise<Opened> {
  const open = async (candidate: Candidate, more?: Partial<Decrypted>): Promise<Opened> => {
    const opened = await openWith(candidate, message.inner, receiver);
    return { ...opened, decrypted: { ...opened.decrypted, registrationId: message.registrationId ?? 0, ...more } };
  };
  const known = stateStartedBy(record, message);
  if (known) return open(known);
  const { state, started } = await respond(receiver.session, message, receiver.preKeys);
  return open({ state: () => state, recordWith: (next) => promote(record, next) }, { started });
}

function readMessage({ type, bytes }: Ciphertext): PreKeyMessage | InSessionMessage | undefined {
  if (type === CIPHERTEXT.preKey) return unlessRefused(() => readPreKeyMessage(bytes));
  if (type === CIPHERTEXT.inSession) return unlessRefused(() => readInSessionMessage(bytes));
  return undefined;
}

async function openOne(
  record: SessionRecord,
  ciphertext: Ciphertext,
  receiver: Receiver,
): Promise<Opened | Undecrypted> {
  const message = readMessage(ciphertext);
  if (!message) return 'ill-formed';
  try {
    checkOwnJump(receiver.session, ciphertext, () => record);
    return await ('inner' in message
      ? openPreKey(record, message, receiver)
      : openInSession(record, message, receiver));
  } catch (error) {
    return refused(error) ?? 'failed';
  }
}

export function preKeyIdsOf(ciphertext: Ciphertext): number[] {
  const message = ciphertext.type === CIPHERTEXT.preKey && unlessRefused(() => readPreKeyMessage(ciphertext.bytes));
  return message ? [message.signedKeyId, message.oneTimeKeyId].filter((keyId) => keyId !== undefined) : [];
}

/** Records are immutable values, so a message that fails halfway leaves no trace. */
export async function decrypt(
  session: Session,
  ciphertexts: readonly Ciphertext[],
  preKeys: readonly PrivatePreKey[],
  random: Randomness,
): Promise<{ record?: Bytes; results: (Decrypted | Undecrypted)[] }> {
  const first = readRecord(session.record) ?? { archived: [] };
  let record = first;
  const results: (Decrypted | Undecrypted)[] = [];
  for (const ciphertext of ciphertexts) {
    const opened = await openOne(record, ciphertext, { session, preKeys, random });
    if (typeof opened === 'object') record = opened.record;
    results.push(typeof opened === 'object' ? opened.decrypted : opened);
  }
  return record === first ? { results } : { record: SessionRecord.encode(record), results };
}
