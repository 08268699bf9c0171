import { defer, distinctUntilChanged, map, merge, type Observable, startWith, Subject, switchMap } from 'rxjs';
import { systemRuntime } from '../core/runtime.js';
import type { MailboxEngine, MailboxEvent, MailboxOptions, MailboxTransport } from './contract.js';
import { diagnose } from './diagnostics.js';
import { HANDLED_IDS } from './limits.js';
import { recentIds } from './recent-ids.js';
import { createSession, type Session } from './session.js';

/** A series of sessions behind one set of commands. All that outlives a session is which ids it has handled. */
export function createMailboxEngine(
  transport: MailboxTransport,
  options: MailboxOptions & { wallNow?(): number },
): MailboxEngine {
  const { scheduler = systemRuntime.scheduler } = options;
  const random = options.random?.bind(options) ?? systemRuntime.random;
  // A caller's own scheduler has nothing to do with the system's wall clock.
  const wallNow = options.wallNow?.bind(options) ?? (options.scheduler ? () => scheduler.now() : systemRuntime.wallNow);
  const handled = { message: recentIds(HANDLED_IDS), receipt: recentIds(HANDLED_IDS) };

  const reports$ = new Subject<MailboxEvent>();
  const disconnects$ = new Subject<void>();
  const queueFilled$ = new Subject<void>();
  const onQueueFilled = (): void => queueFilled$.next();
  let session = newSession();

  function newSession(): Session {
    // What the work of an ended session still has to say is no longer true.
    const report = (event: MailboxEvent): void => void (created === session && reports$.next(event));
    const created = createSession({ transport, options, handled, report, onQueueFilled, scheduler, wallNow, random });
    return created;
  }

  const diagnostics$: Observable<MailboxEvent> = disconnects$.pipe(
    startWith(undefined),
    switchMap(() => session.state$),
    map(diagnose),
    distinctUntilChanged(Object.is, (diagnostics) => JSON.stringify(diagnostics)),
    map((diagnostics) => ({ type: 'diagnostics', diagnostics })),
  );

  return {
    events$: merge(reports$, diagnostics$),
    queueFilled$,
    listen: () => session.listen(),
    quiesce: () => session.quiesce(),
    waiting: () => session.waiting(),
    requestPull: () => session.requestPull(),
    checkForSuspend: () => session.checkForSuspend(),
    pullOnce: (cursor, interrupted$) => defer(() => session.pullOnce(cursor, interrupted$)),
    disconnect() {
      const hadStopped = session.hasStopped();
      session = newSession();
      disconnects$.next();
      // A plain `stopped` would hide the final reason from whoever shows the latest state.
      if (!hadStopped) reports$.next({ type: 'connection', state: 'stopped' });
    },
  };
}
