import { setImmediate, setTimeout } from 'node:timers';
import type { Ambient } from './ambient.js';
import { formatDuration } from './duration.js';
import { realPeers } from './real-peers.js';
import { realRequests } from './real-requests.js';

/** libsignal answers within a few turns of the event loop. Past this, the work is slow enough to sleep on. */
const SPIN_MS = 5;
/** Work that is sure to end gets this many times the patience that a silent peer gets. */
const STALL_FACTOR = 6;

export interface RealWork extends Pick<Ambient, 'resourceCreated' | 'resourceCalledBack'> {
  readonly hold: <T>(work: Promise<T>) => Promise<T>;
  /** Notes that a handler of the app is running, until the result is called. */
  readonly handlerStarted: () => () => void;
  /** Resolves once nothing can happen any more unless virtual time moves. */
  readonly settle: () => Promise<void>;
  readonly dispose: () => void;
}

/** All that takes real time in a run. */
export function realWork(patienceMs: number): RealWork {
  const requests = realRequests(patienceMs);
  const peers = realPeers(patienceMs);
  const handlers = new Set<object>();
  let holds = 0;
  let isPausing = false;

  function pause(sleeps: boolean): Promise<void> {
    return new Promise((resolve) => {
      isPausing = true;
      if (sleeps) setTimeout(resolve, 1);
      else setImmediate(resolve);
      isPausing = false;
    });
  }

  function outstanding(): string | undefined {
    const peer = peers.areBusy(handlers.size > 0) ? 'a socket or a child process' : undefined;
    return requests.outstanding() ?? (holds > 0 ? 'a promise given to hold()' : peer);
  }

  let lastProgressAt = 0;
  return {
    resourceCreated: (id, type, resource) => isPausing || requests.created(id, type, resource),
    resourceCalledBack: requests.calledBack,
    hold(work) {
      holds++;
      return work.finally(() => {
        holds--;
        lastProgressAt = performance.now();
      });
    },
    handlerStarted() {
      const handler = {};
      handlers.add(handler);
      return () => handlers.delete(handler);
    },
    async settle() {
      lastProgressAt = performance.now();
      await pause(false);
      for (let work = outstanding(); work !== undefined; work = outstanding()) {
        const stalledMs = performance.now() - lastProgressAt;
        if (stalledMs > STALL_FACTOR * patienceMs) {
          const limit = formatDuration(STALL_FACTOR * patienceMs);
          throw new Error(`Real work held the clock for ${limit} of real time: ${work}. See the option ioTimeout.`);
        }
        await pause(work !== 'Immediate' && stalledMs > SPIN_MS);
      }
    },
    dispose: peers.forgetAll,
  };
}
