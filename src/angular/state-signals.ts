import { computed, type Signal, signal, untracked, type WritableSignal } from '@angular/core';
import type { Observable, Subscription } from 'rxjs';

/** Apart from its callers, so that the subscription holds on to nothing of theirs. */
function feed<T>(state: WritableSignal<T>, source$: Observable<T>): Subscription {
  return untracked(() => source$.subscribe({ next: (value) => state.set(value), error: () => undefined }));
}

/** A signal that subscribes when it is first read, so that state which no view shows never crosses the bridge. */
export function lazySignal<T>(source$: Observable<T>, initial: T): Signal<T> {
  const state = signal(initial);
  let subscription: Subscription | undefined;
  return computed(() => {
    subscription ??= feed(state, source$);
    return state();
  });
}

/**
 * One signal for each key, which a template may ask for on every render. Such a caller has no moment at which to let
 * go, so a subscription ends when its signal is collected: when no view, effect or field uses it any more.
 */
export function keyedSignals<T>(sourceOf: (key: string) => Observable<T>): (key: string) => Signal<T | undefined> {
  const views = new Map<string, WeakRef<Signal<T | undefined>>>();
  const collected = new FinalizationRegistry<{ key: string; subscription: Subscription }>(({ key, subscription }) => {
    subscription.unsubscribe();
    if (!views.get(key)?.deref()) views.delete(key);
  });

  return (key) => {
    const known = views.get(key)?.deref();
    if (known) return known;
    const state = signal<T | undefined>(undefined);
    // A consumer holds the computation and not the signal's function, so the computation must hold the function.
    const held = { state, view: computed((): T | undefined => held.state()) };
    views.set(key, new WeakRef(held.view));
    collected.register(held, { key, subscription: feed(state, sourceOf(key)) });
    return held.view;
  };
}
