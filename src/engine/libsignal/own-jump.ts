import { type Ciphertext, isWithOwnAccount, type Session } from '../engine.js';

type JumpCheck = (ciphertext: Ciphertext, record: () => Session['record']) => void;

/**
 * The check that libsignal lacks for messages between the devices of one account. It reads records with the portable
 * engine's parsers, which are loaded only for such a session.
 */
export async function ownJumpCheck(session: Session): Promise<JumpCheck | undefined> {
  if (!isWithOwnAccount(session)) return undefined;
  const [{ checkOwnJump }, { readRecord }] = await Promise.all([
    import('../portable/own-jump.js'),
    import('../portable/session-record.js'),
  ]);
  return (ciphertext, record) => checkOwnJump(session, ciphertext, () => readRecord(record()));
}
