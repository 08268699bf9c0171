import { isObservable, materialize, type Observable } from 'rxjs';
import { MINUTE_MS } from '../core/durations.js';
import { invalidArgument } from '../core/errors.js';
import { assertedLanes } from './diagram-feed.js';
import { durationMs } from './duration.js';
import { eventsOf, type Span, spanOf, type Timed, type Timeline } from './marbles.js';
import { describeMismatch } from './mismatch.js';
import type { Run } from './run.js';

/** Longer than any wait of the mailbox and than a handler's timeout, so that an event too many has time to show. */
const WATCH_AFTER_LAST_EVENT_MS = 5 * MINUTE_MS;

/** What a stream is to do. It is checked once the test's function has finished, and the watching has ended. */
export interface Expectation<T> {
  /** Times count from the call of `expectObservable`. `#` fits any error that has the fields of `error`. */
  toBe(marbles: string, values?: Record<string, T>, error?: unknown): void;
  toBe(timeline: Timeline<T>): void;
}

/** One asserted stream, with times that count from `start`. */
export interface Lane {
  readonly name?: string;
  readonly start: number;
  readonly end?: number;
  readonly actual: () => readonly Timed<unknown>[];
  /** Carries the stack of the line that made the expectation. */
  readonly failure: Error;
  expected?: readonly Timed<unknown>[];
  marbles?: string;
}

const names = new WeakMap<object, string>();

/** Gives a stream, and all that is piped from it, a name for failures and diagrams. */
export function named<T extends Observable<unknown>>(name: string, source: T): T {
  names.set(source, name);
  return source;
}

function nameOf(source?: Observable<unknown>): string | undefined {
  return source && (names.get(source) ?? nameOf(source.source));
}

/** Subscribes for the span of `marbles`, or for as long as the run watches. */
export function subscribeDuring(run: Run, { from, to }: Span, subscribe: () => { unsubscribe(): void }): void {
  let subscription: { unsubscribe(): void } | undefined;
  const start = (): void => run.watching.add((subscription = subscribe()));
  if (to !== undefined) run.watching.add(run.clock.set(to, 0, () => subscription?.unsubscribe()));
  if (from === 0) start();
  else run.watching.add(run.clock.set(from, 0, start));
}

export function observedLane<T>(run: Run, source: Observable<T>, subscription = '^'): Lane {
  if (!isObservable(source)) throw invalidArgument('expectObservable takes an Observable; wrap a promise in from()');
  const start = run.clock.now;
  const span = spanOf(subscription);
  const events: Timed<T>[] = [];
  subscribeDuring(run, span, () =>
    source.pipe(materialize()).subscribe((event) => {
      const at = run.clock.now - start;
      if (event.kind === 'N') events.push({ kind: 'N', at, value: event.value });
      else events.push(event.kind === 'E' ? { kind: 'E', at, error: event.error as unknown } : { kind: 'C', at });
    }),
  );
  return { name: nameOf(source), start, end: span.to, actual: () => events, failure: new Error() };
}

export function expectationOf<T>(lane: Lane): Expectation<T> {
  return {
    toBe(source: string | Timeline<T>, values?: Record<string, T>, error?: unknown): void {
      if (lane.expected) throw invalidArgument('toBe() was called twice on one expectation');
      lane.expected = eventsOf(source, values, error);
      if (typeof source === 'string') lane.marbles = source;
    },
  };
}

export function spanEvents(spans: readonly Span[]): Timed<string>[] {
  return spans.flatMap(({ from, to }): Timed<string>[] => [
    { kind: 'N', at: from, value: '^' },
    ...(to === undefined ? [] : [{ kind: 'N' as const, at: to, value: '!' }]),
  ]);
}

export function watchingEndsAt({ options }: Run, lanes: readonly Lane[], lastScriptedAt: number): number {
  if (options.until !== undefined) return durationMs(options.until);
  const ends = lanes.map(({ start, end, expected }) =>
    end === undefined
      ? Math.max(start + (expected?.at(-1)?.at ?? 0), lastScriptedAt) + WATCH_AFTER_LAST_EVENT_MS
      : start + end,
  );
  return Math.max(lastScriptedAt, ...ends);
}

export function check(lanes: readonly Lane[]): void {
  for (const [index, { name = `Stream ${index + 1}`, expected, actual, failure }] of lanes.entries()) {
    const mismatch = expected ? describeMismatch(expected, actual()) : '  toBe() was never called';
    if (mismatch === undefined) continue;
    const frames = failure.stack?.replace(/^.*/, '');
    failure.message = `${name} did not go as expected:\n${mismatch}`;
    failure.stack = `Error: ${failure.message}${frames}`;
    throw failure;
  }
  assertedLanes.publish(lanes);
}
