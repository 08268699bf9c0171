import { type Ciphertext, CIPHERTEXT, isWithOwnAccount, type Session } from '../engine.js';
import { zeros } from './primitives.js';
import { check } from './refusal.js';
import { readInSessionMessage, readPreKeyMessage } from './session-messages.js';
import { candidatesOf, type SessionRecord } from './session-record.js';
import { readSpqrMessage } from './spqr/message.js';

// libsignal lets a message between the devices of one account be any distance ahead. A chain is stepped before the MAC
// can be checked, so a Relay could cause hours of hashing with one forged counter. Both engines check this first.

const MAX_OWN_JUMP = 100_000;

/** Throws if a message from our own account is too far beyond every chain of the record, in either ratchet. */
export function checkOwnJump(
  session: Session,
  { type, bytes }: Ciphertext,
  readRecord: () => SessionRecord | undefined,
): void {
  if (!isWithOwnAccount(session)) return;
  const { counter, spqr } = type === CIPHERTEXT.preKey ? readPreKeyMessage(bytes).inner : readInSessionMessage(bytes);
  const { index } = readSpqrMessage(spqr ?? zeros(0));
  if (Math.max(counter, index) <= MAX_OWN_JUMP) return;

  const states = [...candidatesOf(readRecord() ?? { archived: [] })].map((candidate) => candidate.state());
  const counters = states.flatMap((state) => state.receiving).map(({ chainKey }) => chainKey?.index ?? 0);
  const epochs = states.flatMap((state) => state.spqr?.value().chains?.epochs ?? []);
  const indexes = epochs.map(({ receiving }) => receiving.counter);
  check(counter - Math.max(0, ...counters) <= MAX_OWN_JUMP, 'A message is too far ahead');
  check(index - Math.max(0, ...indexes) <= MAX_OWN_JUMP, 'A post-quantum key is too far ahead');
}
