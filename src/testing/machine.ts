import { AsyncResource } from 'node:async_hooks';
import { type SchedulerAction, Subscription } from 'rxjs';
import type { Runtime } from '../core/runtime.js';
import type { Clock } from './clock.js';
import { formatDuration } from './duration.js';

/** What every wall clock shows when a run starts. */
export const START_DATE_MS = Date.UTC(2030, 0, 1);
/** Forgives the rounding error of a computed wait, which would otherwise cost a whole millisecond. */
const ROUNDING_MS = 1e-6;
/** A real timer that is longer fires at once. Virtual time must not hide that. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface MachineOptions {
  readonly name: string;
  readonly ordinal: number;
  readonly clock: Clock;
  readonly random: () => number;
  readonly hold: Runtime['hold'];
  readonly fail: (error: unknown) => void;
}

/** One process in virtual time. Its timers can be frozen, ended and counted apart from all others. */
export interface Machine extends Runtime {
  /** Like the scheduler's timers, but one that is left over is no leak. */
  readonly after: (delayMs: number, work: () => void) => () => void;
  readonly jumpWallClock: (byMs: number) => void;
  /** Nothing fires for `forMs`. What fell due meanwhile then fires late, in order. */
  readonly suspend: (forMs: number) => void;
  /** Nothing fires again, and held work never settles. */
  readonly kill: () => void;
  readonly isAlive: () => boolean;
  readonly leaks: () => string[];
}

export function createMachine({ name, ordinal, clock, random, hold, fail }: MachineOptions): Machine {
  const waiting = new Map<Subscription, { setAt: number; delayMs: number }>();
  const holds = new Set<() => void>();
  let alive = true;
  let wallOffsetMs = START_DATE_MS;
  let suspendedUntil = 0;

  /** What has fallen due, oldest first. It holds more than one only through a suspend. */
  const due = new Set<() => void>();

  function after(delayMs: number, work: () => void): () => void {
    // Two timers may share one function, and each needs its own place in `due`.
    const own = (): void => work();
    let hasFallenDue = false;
    function runOldest(): void {
      if (!alive) return;
      if (clock.now < suspendedUntil) return void (cancel = clock.set(suspendedUntil - clock.now, ordinal, runOldest));
      const [oldest] = due;
      if (oldest && due.delete(oldest)) oldest();
    }
    let cancel = clock.set(delayMs > 0 ? Math.max(1, Math.ceil(delayMs - ROUNDING_MS)) : 0, ordinal, () => {
      hasFallenDue = true;
      due.add(own);
      runOldest();
    });
    return () => (!hasFallenDue || due.delete(own) ? cancel() : undefined);
  }

  function schedule<T>(work: (this: SchedulerAction<T>, state?: T) => void, delayMs = 0, state?: T): Subscription {
    // As with a real timer, the work runs in the async context that scheduled it.
    const context = new AsyncResource('VirtualTimer');
    let cancel: (() => void) | undefined;
    const clear = (): void => {
      cancel?.();
      waiting.delete(action);
    };
    const action: SchedulerAction<T> = Object.assign(new Subscription(clear), {
      schedule(nextState?: T, nextDelayMs = 0): Subscription {
        if (action.closed) return action;
        if (nextDelayMs > LONGEST_TIMER_MS)
          fail(new Error(`A timer that ${name} set is over 24 days long, and would overflow`));
        clear();
        waiting.set(action, { setAt: clock.now, delayMs: nextDelayMs });
        cancel = after(nextDelayMs, () => {
          waiting.delete(action);
          context.runInAsyncScope(work, action, nextState);
        });
        return action;
      },
    });
    return action.schedule(state, delayMs);
  }

  /** Held work may wait for other held work, which a kill keeps from settling. So a kill also frees the clock. */
  function holdUntilKilled<T>(work: Promise<T>): Promise<T> {
    let release!: () => void;
    const released = new Promise<void>((resolve) => (release = () => (holds.delete(release), resolve())));
    work.then(release, release);
    if (!alive) return new Promise(() => undefined);
    holds.add(release);
    return hold(released).then(() => (alive ? work : new Promise<T>(() => undefined)));
  }

  return {
    scheduler: { now: () => clock.now, schedule },
    wallNow: () => clock.now + wallOffsetMs,
    random,
    hold: holdUntilKilled,
    after,
    jumpWallClock: (byMs) => void (wallOffsetMs += byMs),
    suspend: (forMs) => void (suspendedUntil = Math.max(suspendedUntil, clock.now + forMs)),
    kill() {
      alive = false;
      holds.forEach((release) => release());
    },
    isAlive: () => alive,
    leaks: () =>
      [...(alive ? waiting.values() : [])].map(
        ({ setAt, delayMs }) =>
          `a timer of ${formatDuration(Math.round(delayMs))} that ${name} set at ${formatDuration(setAt)}`,
      ),
  };
}
