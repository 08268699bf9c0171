import { asyncScheduler, type SchedulerLike } from 'rxjs';

/** Time and chance, taken from outside so that the virtual world can drive production code. */
export interface Runtime {
  /** Runs every wait. Its `now()` is monotonic, and says nothing of the date. */
  readonly scheduler: SchedulerLike;
  /** The wall clock, in epoch milliseconds. It may jump. */
  readonly wallNow: () => number;
  /** In [0, 1), for jitter. Never for keys. */
  readonly random: () => number;
  /** Marks native work that takes real time. A virtual clock stands still until it settles. */
  readonly hold: <T>(work: Promise<T>) => Promise<T>;
}

export const systemRuntime: Runtime = {
  scheduler: {
    now: () => performance.now(),
    schedule: (...args: Parameters<SchedulerLike['schedule']>) => asyncScheduler.schedule(...args),
  },
  wallNow: () => Date.now(),
  random: () => Math.random(),
  hold: (work) => work,
};
