import { AsyncLocalStorage } from 'node:async_hooks';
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
import { isPromiseLike, runWork } from '../core/work.js';
import type { Handler } from './api.js';
import type { Context } from './context.js';

/** A hook that is running. A command looks at it to see whether it would wait for its own caller. */
export interface RunningHook {
  readonly owner: Context['facts'];
  readonly name: string;
  /** The outbox lane that waits for it. */
  readonly lane?: string;
  isOver: boolean;
}

export interface HookRun<T> {
  readonly name: string;
  readonly handler: Handler<T>;
  readonly value: T;
  readonly attempt?: number;
  readonly lane?: string;
  /** Aborts the handler's signal. A promise then has `graceMs` more to succeed. */
  readonly cancelled?: AbortSignal;
  readonly graceMs?: number;
}

const running = new AsyncLocalStorage<RunningHook>();
const tracked = { hooks: 0, isChecking: false };

/** Tracking slows every promise of the process, so it is switched off in a turn that finds no hook running. */
function stopTrackingSoon(): void {
  if (tracked.isChecking) return;
  tracked.isChecking = true;
  setImmediate(() => {
    tracked.isChecking = false;
    if (tracked.hooks === 0) running.disable();
  });
}

/** The hook of this client from which the current code was called, if it still runs. */
export function callingHook({ facts }: Context): RunningHook | undefined {
  const hook = running.getStore();
  return hook?.owner === facts && !hook.isOver ? hook : undefined;
}

/** An Observable can be cancelled for certain, so it gets no grace. */
function cancellable(result: unknown, cancelled: AbortSignal | undefined): unknown {
  if (!cancelled) return result;
  if (isPromiseLike(result)) return result.then((value) => cancellable(value, cancelled));
  return isObservable(result) ? result.pipe(takeUntil(failOnAbort(cancelled))) : result;
}

/** A timer that keeps no stopped client's process alive. It starts afresh when the client does. */
function whileActive({ facts, runtime }: Context, waitMs: number): Observable<unknown> {
  return facts.isActive$.pipe(switchMap((isActive) => (isActive ? timer(waitMs, runtime.scheduler) : NEVER)));
}

/** Runs app code under the handler timeout. It rejects with `HANDLER_FAILED`, or with the reason of `cancelled`. */
export async function runHook<T>(context: Context, run: HookRun<T>): Promise<void> {
  const { name, handler, value, attempt = 1, lane, cancelled, graceMs = 0 } = run;
  const { config } = context;
  const hook: RunningHook = { owner: context.facts, name, lane, isOver: false };
  const controller = new AbortController();
  const client = context.client();
  cancelled?.throwIfAborted();
  tracked.hooks++;
  try {
    // The signal is made on first use: most handlers never look at it.
    const given = {
      client,
      attempt,
      get signal(): AbortSignal {
        return controller.signal;
      },
    };
    const result = running.run(hook, () => handler(value, given));
    if (!isPromiseLike(result) && !isObservable(result)) return;

    const abort = (reason: unknown): unknown => (controller.abort(reason), reason);
    const timedOut$ = whileActive(context, config.handlerTimeoutMs).pipe(
      map(() =>
        abort(
          new SealstreamError('HANDLER_FAILED', `${name} did not finish within ${config.handlerTimeoutMs} ms`, {
            retryable: true,
          }),
        ),
      ),
    );
    const cancelled$ = cancelled ? aborted(cancelled).pipe(map(() => abort(cancelled.reason))) : NEVER;
    const givenUp$: Observable<never> = merge(
      timedOut$,
      graceMs ? cancelled$.pipe(delayWhen(() => whileActive(context, graceMs))) : cancelled$,
    ).pipe(
      map((reason) => {
        throw reason;
      }),
    );
    const work$ = runWork(() => cancellable(result, cancelled));
    await running.run(hook, () => firstValueFrom(work$.pipe(takeUntil(givenUp$))));
  } catch (cause) {
    if (cancelled?.aborted) throw cancelled.reason;
    if (controller.signal.aborted) throw controller.signal.reason;
    throw new SealstreamError(
      'HANDLER_FAILED',
      `${name} failed. What it threw is the cause of this error, on faults$`,
      { cause, retryable: true },
    );
  } finally {
    hook.isOver = true;
    if (--tracked.hooks === 0) stopTrackingSoon();
  }
}
