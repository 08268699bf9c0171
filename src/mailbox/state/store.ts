import { BehaviorSubject, filter, map, Observable, scan, share, Subject } from 'rxjs';
import type { Fact } from './facts.js';
import { IDLE, reduce, type State } from './state.js';

export interface StateStore {
  /** Reduces a fact at once, so that whoever records it decides on the state that follows from it. */
  readonly record: (fact: Fact) => void;
  readonly state: () => State;
  /** For effects. It never re-enters one: the facts that they record make a single further emission. */
  readonly state$: Observable<State>;
  /** Emits the moment that `test` holds, even in the middle of an effect. */
  readonly when: (test: (state: State) => boolean) => Observable<unknown>;
}

/**
 * The values that come while one is being passed on make a single further emission, after it. `singleFlight` does the
 * same, but with a subscription for each value, and this runs for every fact.
 */
function withoutReentry(source$: Observable<unknown>): Observable<void> {
  return new Observable((subscriber) => {
    let isOwed = false;
    let isEmitting = false;
    return source$.subscribe(() => {
      isOwed = true;
      if (isEmitting) return;
      isEmitting = true;
      while (isOwed) {
        isOwed = false;
        subscriber.next();
      }
      isEmitting = false;
    });
  });
}

export function createStateStore(): StateStore {
  const facts$ = new Subject<Fact>();
  const current$ = new BehaviorSubject(IDLE);
  facts$.pipe(scan(reduce, IDLE)).subscribe(current$);

  const state = (): State => current$.value;
  return {
    record: (fact) => facts$.next(fact),
    state,
    // One effect may change the state before the next is called, so each reads it afresh.
    state$: current$.pipe(withoutReentry, share(), map(state)),
    when: (test) => current$.pipe(filter(test)),
  };
}
