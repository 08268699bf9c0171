import { randomBytes } from 'node:crypto';
import { defer, firstValueFrom, throwError, timeout } from 'rxjs';
import { SECOND_MS } from '../../core/durations.js';
import { SealstreamError } from '../../core/errors.js';
import { paced } from '../paced.js';
import { unavailable } from '../storage/failures.js';
import type { RelayStorage } from '../storage/port.js';

const PROBE_PAUSE_MS = SECOND_MS / 4;
const DEADLINE_MS = 5 * SECOND_MS;
/** A nearly full disk takes a small row and refuses mail, so after a failure the probe is the size of a large envelope. */
const PROBE_BYTES = { usual: 12, afterFailure: 256 * 1024 };

/** The row has expired from the start, so the sweeper removes it. */
const PROBE = "INSERT INTO bodies VALUES ('probe', 0, ?) ON CONFLICT (id) DO UPDATE SET content = excluded.content";

export interface Health {
  /** Resolves if the Relay can store mail and hears of what other nodes store. Otherwise it rejects with the cause. */
  check(): Promise<void>;
  /** A request found the database unavailable. */
  noteFailure(): void;
}

export function createHealth(storage: Pick<RelayStorage, 'write' | 'isListening'>): Health {
  let bytes = PROBE_BYTES.usual;
  const probe = paced(async () => {
    await storage.write((tx) => tx.all(PROBE, randomBytes(bytes).toString('base64')));
    bytes = PROBE_BYTES.usual;
  }, PROBE_PAUSE_MS);
  const tooSlow$ = throwError(() => unavailable(new Error('A write took too long')));

  return {
    noteFailure: () => (bytes = PROBE_BYTES.afterFailure),
    async check() {
      await firstValueFrom(defer(probe).pipe(timeout({ first: DEADLINE_MS, with: () => tooSlow$ })));
      if (storage.isListening()) return;
      const message = 'The Relay is not getting the notifications of its database';
      throw new SealstreamError('RELAY_UNAVAILABLE', message, { retryable: true });
    },
  };
}
