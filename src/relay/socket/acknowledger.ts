import type { Context } from '../context.js';
import { acknowledge, type Positions } from '../mail/removal.js';

const FRAMES_PER_COMMIT = 16;

export interface Acknowledger {
  add(positions: Positions): void;
  /** How many frames wait for their commit. */
  backlog(): number;
  /** Resolves when none waits. */
  settled(): Promise<void>;
}

/** Commits a socket's acknowledgments in order, while the socket goes on. It outlives the socket to finish. */
export function createAcknowledger(
  context: Context,
  mailbox: number,
  on: { committed(): void; failed(error: unknown): void },
): Acknowledger {
  const waiting: Positions[] = [];
  let draining: Promise<void> | undefined;

  async function drain(): Promise<void> {
    try {
      // The frames of one read from the network arrive in one go, and share a commit.
      await Promise.resolve();
      while (waiting.length > 0) {
        await acknowledge(context, mailbox, waiting.splice(0, FRAMES_PER_COMMIT), 'socket');
        on.committed();
      }
    } catch (error) {
      waiting.length = 0;
      on.failed(error);
    }
    draining = undefined;
  }

  return {
    add(positions) {
      if (positions.messages.length + positions.receipts.length === 0) return;
      waiting.push(positions);
      draining ??= drain();
    },
    backlog: () => waiting.length,
    settled: () => draining ?? Promise.resolve(),
  };
}
