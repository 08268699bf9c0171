import type { Observable, SchedulerLike } from 'rxjs';
import { invalidArgument } from '../core/errors.js';
import { type Duration, durationMs, formatDuration } from './duration.js';
import {
  check,
  type Expectation,
  expectationOf,
  type Lane,
  observedLane,
  spanEvents,
  watchingEndsAt,
} from './expectations.js';
import { eventsOf, spanOf, type Timeline } from './marbles.js';
import type { Run } from './run.js';
import { coldSource, hotSource, type MarbleObservable, type Subscriptions } from './sources.js';

/** What a stream has emitted so far. Both lists grow as it emits. */
export interface Recording<T> {
  readonly values: readonly T[];
  /** Milliseconds since `record` was called, and the value. */
  readonly timeline: readonly (readonly [number, T])[];
}

/** The clock and the marbles of one test. Every member may be taken off the object. */
export interface TimeTools {
  /** RxJS's timers are virtual without it too. */
  readonly scheduler: SchedulerLike;
  /** The `random` option, or the sequence of the seed. */
  readonly random: () => number;
  /** Virtual milliseconds since the start. */
  readonly now: () => number;
  /** Resolves after `duration`, once all that is due by then has happened. In a handler, it is a sleep. */
  readonly advance: (duration: Duration) => Promise<void>;
  /** Calls `action` at a time that counts from the start. If it throws or rejects, the test fails. */
  readonly at: (time: Duration, action: () => unknown) => void;
  /** Stops the clock until `work` settles: for real work that the harness cannot see, such as a worker thread's. */
  readonly hold: <T>(work: Promise<T>) => Promise<T>;
  /** A stream that plays from each subscription. */
  readonly cold: <T = string>(
    marbles: string | Timeline<T>,
    values?: Record<string, T>,
    error?: unknown,
  ) => MarbleObservable<T>;
  /** A stream that plays from now, subscribed or not. */
  readonly hot: TimeTools['cold'];
  /** Subscribes now, or as the subscription marbles say. */
  readonly expectObservable: <T>(source: Observable<T>, subscriptionMarbles?: string) => Expectation<T>;
  /** Checks the `subscriptions` of a `cold` or `hot` stream. */
  readonly expectSubscriptions: (subscriptions: Subscriptions) => { toBe(marbles: string | readonly string[]): void };
  /** Subscribes until the test ends. If the stream errors, the test fails. */
  readonly record: <T>(source: Observable<T>) => Recording<T>;
}

/** Runs `test` with the tools, lets its expectations watch to their end, and checks them. */
export async function withTimeTools<T>(run: Run, test: (tools: TimeTools) => T | Promise<T>): Promise<T> {
  const { clock, home } = run;
  const lanes: Lane[] = [];
  const actions = new Set<Promise<unknown>>();
  let lastActionAt = 0;

  const tools: TimeTools = {
    scheduler: home.scheduler,
    random: home.random,
    hold: run.real.hold,
    now: () => clock.now,
    advance: (duration) => run.advance(durationMs(duration)),
    at(time, action) {
      const at = durationMs(time);
      if (at < clock.now) throw invalidArgument(`at(${time}) is in the past: it is ${formatDuration(clock.now)} now`);
      lastActionAt = Math.max(lastActionAt, at);
      const act = (): void => void actions.add(new Promise((resolve) => resolve(action())).catch(run.fail));
      run.watching.add(clock.set(at - clock.now, 0, act));
    },
    cold: (...script) => coldSource(run, eventsOf(...script)),
    hot: (...script) => hotSource(run, eventsOf(...script)),
    expectObservable(source, subscriptionMarbles) {
      const lane = observedLane(run, source, subscriptionMarbles);
      lanes.push(lane);
      return expectationOf(lane);
    },
    expectSubscriptions(subscriptions) {
      const start = clock.now;
      const actual: Lane['actual'] = () => spanEvents(subscriptions).map((each) => ({ ...each, at: each.at - start }));
      const lane: Lane = { name: 'subscriptions', start, actual, failure: new Error() };
      lanes.push(lane);
      return { toBe: (marbles) => void (lane.expected = spanEvents([marbles].flat().map(spanOf))) };
    },
    record<V>(source: Observable<V>) {
      const start = clock.now;
      const recording = { values: [] as V[], timeline: [] as [number, V][] };
      const next = (value: V): void => {
        recording.values.push(value);
        recording.timeline.push([clock.now - start, value]);
      };
      run.watching.add(source.subscribe({ next, error: run.fail }));
      return recording;
    },
  };

  const result = await run.drive(() => test(tools), 'The test');
  // An action may add expectations, and with them time to watch.
  const remainingMs = (): number => Math.max(0, watchingEndsAt(run, lanes, lastActionAt) - clock.now);
  do await run.drive(() => run.advance(remainingMs()), 'The test');
  while (remainingMs() > 0);
  check(lanes);
  // An action that asserts something after an await must get that far.
  await run.drive(() => Promise.all(actions), 'An action given to at()');
  return result;
}
