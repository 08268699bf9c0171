import { Observable, Subject, type Subscriber, Subscription } from 'rxjs';
import { formatDuration } from './duration.js';
import type { Timed } from './marbles.js';
import type { Run } from './run.js';

/** When each subscription to a `cold` or `hot` stream began and ended, in milliseconds since the start of the run. */
export type Subscriptions = readonly { readonly from: number; readonly to?: number }[];

/** A stream made from marbles. */
export type MarbleObservable<T> = Observable<T> & { readonly subscriptions: Subscriptions };

function play<T>(run: Run, events: readonly Timed<T>[], target: Subject<T> | Subscriber<T>): Subscription {
  const playing = new Subscription();
  for (const event of events.filter(({ at }) => at >= 0)) {
    const emit = (): void => {
      if (event.kind === 'N') target.next(event.value);
      else if (event.kind === 'E') target.error(event.error ?? 'error');
      else target.complete();
    };
    playing.add(run.home.after(event.at, emit));
  }
  return playing;
}

function logged<T>(run: Run, source: Observable<T>): MarbleObservable<T> {
  const subscriptions: { from: number; to?: number }[] = [];
  run.leakChecks.push(() =>
    subscriptions
      .filter(({ to }) => to === undefined)
      .map(({ from }) => `a subscription to marbles, made at ${formatDuration(from)}`),
  );
  const stream = new Observable<T>((subscriber) => {
    const span: (typeof subscriptions)[number] = { from: run.clock.now };
    subscriptions.push(span);
    subscriber.add(() => (span.to = run.clock.now));
    return source.subscribe(subscriber);
  });
  return Object.assign(stream, { subscriptions });
}

export function coldSource<T>(run: Run, events: readonly Timed<T>[]): MarbleObservable<T> {
  return logged(run, new Observable((subscriber) => play(run, events, subscriber)));
}

export function hotSource<T>(run: Run, events: readonly Timed<T>[]): MarbleObservable<T> {
  const subject = new Subject<T>();
  run.watching.add(play(run, events, subject));
  return logged(run, subject);
}
