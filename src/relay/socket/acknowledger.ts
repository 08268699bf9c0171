import { firstValueFrom, merge, Subject, timer } from 'rxjs';
import type { Context } from '../context.js';
import { acknowledge, type Positions } from '../mail/removal.js';

const FRAMES_PER_COMMIT = 16;
/** While a backlog streams, a frame waits this long for so many to share its commit. A crash then replays a few more. */
const GATHER_MS = 25;
const GATHERED_FRAMES = 6;

export interface Acknowledger {
  add(positions: Positions): void;
  /** How many frames wait for their commit. */
  backlog(): number;
  /** No more frames come. Resolves when none waits. */
  finish(): Promise<void>;
}

interface AcknowledgerPorts {
  /** Whether the socket has more mail to send, so that more frames will follow. */
  expectsMore(): boolean;
  committed(): void;
  failed(error: unknown): void;
}

/** Commits a socket's acknowledgments in order, while the socket goes on. It outlives the socket to finish. */
export function createAcknowledger(context: Context, mailbox: number, ports: AcknowledgerPorts): Acknowledger {
  const waiting: Positions[] = [];
  const gathered$ = new Subject<void>();
  let draining: Promise<void> | undefined;
  const isGathered = (): boolean => waiting.length >= GATHERED_FRAMES || !ports.expectsMore();

  async function drain(): Promise<void> {
    try {
      // The frames of one read from the network arrive in one go, and share a commit.
      await Promise.resolve();
      while (waiting.length > 0) {
        if (!isGathered()) await firstValueFrom(merge(gathered$, timer(GATHER_MS, context.runtime.scheduler)));
        await acknowledge(context, mailbox, waiting.splice(0, FRAMES_PER_COMMIT), 'socket');
        ports.committed();
      }
    } catch (error) {
      waiting.length = 0;
      ports.failed(error);
    }
    draining = undefined;
  }

  return {
    add(positions) {
      if (positions.messages.length + positions.receipts.length === 0) return;
      waiting.push(positions);
      draining ??= drain();
      if (isGathered()) gathered$.next();
    },
    backlog: () => waiting.length,
    finish: () => (gathered$.next(), draining ?? Promise.resolve()),
  };
}
