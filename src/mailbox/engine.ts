import { defer, map, merge, type Observable, startWith, Subject, switchMap } from 'rxjs';
import { systemRuntime } from '../core/runtime.js';
import type { MailboxEngine, MailboxEvent, MailboxOptions, MailboxTransport } from './contract.js';
import type { IdsByKind } from './deps.js';
import { diagnose } from './diagnostics.js';
import { HANDLED_IDS } from './limits.js';
import { createPipeline, type Pipeline } from './pipeline.js';
import { recentIds } from './recent-ids.js';

const idsByKind = (): IdsByKind => ({ message: recentIds(HANDLED_IDS), receipt: recentIds(HANDLED_IDS) });

/** Runs one pipeline after another: `disconnect()` replaces it. Only the ids of handled items are carried over. */
export function createMailboxEngine(
  transport: MailboxTransport,
  options: MailboxOptions & { wallNow?(): number },
): MailboxEngine {
  const { scheduler = systemRuntime.scheduler } = options;
  const random = options.random?.bind(options) ?? systemRuntime.random;
  // A caller's own scheduler has nothing to do with the system's wall clock.
  const wallNow = options.wallNow?.bind(options) ?? (options.scheduler ? () => scheduler.now() : systemRuntime.wallNow);
  const handledIds = { socket: idsByKind(), pull: idsByKind() };
  const lostAckIds = idsByKind();

  const reports$ = new Subject<MailboxEvent>();
  const disconnects$ = new Subject<void>();
  const queueFilled$ = new Subject<void>();
  const onQueueFilled = (): void => queueFilled$.next();
  let pipeline = newPipeline();

  function newPipeline(): Pipeline {
    // Work that outlives its pipeline must not report: the state that it describes is gone.
    const report = (event: MailboxEvent): void => void (created === pipeline && reports$.next(event));
    const created = createPipeline({
      transport,
      options,
      handledIds,
      lostAckIds,
      report,
      onQueueFilled,
      scheduler,
      wallNow,
      random,
    });
    return created;
  }

  const diagnostics$: Observable<MailboxEvent> = disconnects$.pipe(
    startWith(undefined),
    switchMap(() => pipeline.state$),
    diagnose,
    map((diagnostics) => ({ type: 'diagnostics', diagnostics })),
  );

  return {
    events$: merge(reports$, diagnostics$),
    queueFilled$,
    listen: () => pipeline.listen(),
    quiesce: () => pipeline.quiesce(),
    waiting: () => pipeline.waiting(),
    requestPull: () => pipeline.requestPull(),
    checkForSuspend: () => pipeline.checkForSuspend(),
    reconnectNow: () => pipeline.reconnectNow(),
    pullOnce: (cursor, interrupted$) => defer(() => pipeline.pullOnce(cursor, interrupted$)),
    disconnect() {
      const hadStopped = pipeline.hasStopped();
      pipeline = newPipeline();
      disconnects$.next();
      // A plain `stopped` would hide the final reason from whoever shows the latest state.
      if (!hadStopped) reports$.next({ type: 'connection', state: 'stopped' });
    },
  };
}
