import {
  delayWhen,
  firstValueFrom,
  isObservable,
  map,
  merge,
  NEVER,
  type Observable,
  switchMap,
  takeUntil,
  timer,
} from 'rxjs';
import { aborted, failOnAbort } from '../core/abort.js';
import { SealstreamError } from '../core/errors.js';
import { isPending, isPromiseLike, runWork } from '../core/work.js';
import type { Client, Handler } from './api.js';
import type { Uses } from './core.js';
import type { HookTracker, RunningHook } from './platform.js';
import { type AheadSwitch, TAKE_AHEAD } from './remote-handler.js';

export interface HookRun<T> extends AheadSwitch {
  readonly name: string;
  readonly handler: Handler<T> | undefined;
  readonly value: T;
  readonly attempt?: number;
  /** The outbox queue that waits for it. */
  readonly queue?: string;
  /** Aborts the handler's signal. A promise then has `graceMs` more to succeed. */
  readonly cancelled?: AbortSignal;
  readonly graceMs?: number;
}

/** An Observable can be cancelled for certain, so it gets no grace. */
export function cancellable(result: unknown, cancelled: AbortSignal | undefined): unknown {
  if (!cancelled) return result;
  if (isPromiseLike(result)) return result.then((value) => cancellable(value, cancelled));
  return isObservable(result) ? result.pipe(takeUntil(failOnAbort(cancelled))) : result;
}

/** Runs the app's code. */
export class HookRunner {
  constructor(
    private readonly deps: Uses<'config' | 'runtime' | 'events'>,
    private readonly tracker: HookTracker,
    private readonly client: () => Client,
  ) {}

  /** The hook of this client from which the current code was called, if it still runs. */
  calling(): RunningHook | undefined {
    const hook = this.tracker.current();
    return hook?.owner === this && !hook.isOver ? hook : undefined;
  }

  /** Runs a handler, if there is one, under the timeout. It rejects with `HANDLER_FAILED`, or the reason of `cancelled`. */
  async run<T>(run: HookRun<T>): Promise<void> {
    const { name, handler, value, attempt = 1, queue, cancelled } = run;
    if (!handler) return;
    const hook: RunningHook = { owner: this, queue, isOver: false };
    const controller = new AbortController();
    cancelled?.throwIfAborted();
    this.tracker.began();
    try {
      // The signal is made on first use: most handlers never look at it.
      const given = {
        client: this.client(),
        attempt,
        [TAKE_AHEAD]: run[TAKE_AHEAD],
        get signal(): AbortSignal {
          return controller.signal;
        },
      };
      const result = this.tracker.within(hook, () => handler(value, given));
      if (!isPending(result)) return;
      const work$ = runWork(() => cancellable(result, cancelled)).pipe(takeUntil(this.#givenUp(run, controller)));
      await this.tracker.within(hook, () => firstValueFrom(work$));
    } catch (cause) {
      if (cancelled?.aborted) throw cancelled.reason;
      if (controller.signal.aborted) throw controller.signal.reason;
      const message = `${name} failed. What it threw is the cause of this error, on faults$`;
      throw new SealstreamError('HANDLER_FAILED', message, { cause, retryable: true });
    } finally {
      hook.isOver = true;
      this.tracker.ended();
    }
  }

  /** Aborts the handler's signal and fails, at the timeout or on cancellation. */
  #givenUp<T>({ name, cancelled, graceMs }: HookRun<T>, controller: AbortController): Observable<never> {
    const { handlerTimeoutMs } = this.deps.config;
    const abort = (reason: unknown): unknown => (controller.abort(reason), reason);
    const timedOut = (): SealstreamError =>
      new SealstreamError('HANDLER_FAILED', `${name} did not finish within ${handlerTimeoutMs} ms`, {
        retryable: true,
      });
    const cancelled$ = cancelled ? aborted(cancelled).pipe(map(() => abort(cancelled.reason))) : NEVER;
    return merge(
      this.#whileActive(handlerTimeoutMs).pipe(map(() => abort(timedOut()))),
      graceMs ? cancelled$.pipe(delayWhen(() => this.#whileActive(graceMs))) : cancelled$,
    ).pipe(
      map((reason) => {
        throw reason;
      }),
    );
  }

  /** A timer that keeps no stopped client's process alive. It starts afresh when the client does. */
  #whileActive(waitMs: number): Observable<unknown> {
    const { events, runtime } = this.deps;
    return events.isActive$.pipe(switchMap((isActive) => (isActive ? timer(waitMs, runtime.scheduler) : NEVER)));
  }
}
