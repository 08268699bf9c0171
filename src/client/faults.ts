import { type Observable, Subject } from 'rxjs';
import { MINUTE_MS } from '../core/durations.js';
import { asSealstreamError, hasCode, type SealstreamError } from '../core/errors.js';
import type { Logger } from '../core/logger.js';
import { RecentMap } from '../core/recent-map.js';
import type { Runtime } from '../core/runtime.js';
import { isPromiseLike } from '../core/work.js';

const LINES_PER_MINUTE = 5;
const TRACKED_CODES = 64;

export interface Faults {
  readonly faults$: Observable<SealstreamError>;
  /** Tells `faults$` and the log. Work that `stop()` cut short is no fault. */
  readonly report: (error: unknown) => void;
  readonly complete: () => void;
}

/** A flood of faults reaches `faults$` whole, and the log as a few lines a minute for each code. */
export function faultReporter(logger: Logger, runtime: Runtime): Faults {
  const faults$ = new Subject<SealstreamError>();
  const windows = new RecentMap<string, { since: number; count: number }>(TRACKED_CODES);

  function log({ code, message, messageId }: SealstreamError): void {
    const now = runtime.scheduler.now();
    const last = windows.get(code);
    const isOver = !last || now - last.since >= MINUTE_MS;
    const window = isOver ? { since: now, count: 0 } : last;
    const suppressed = isOver ? Math.max(0, (last?.count ?? 0) - LINES_PER_MINUTE) : 0;
    windows.set(code, window);
    if (++window.count > LINES_PER_MINUTE) return;
    try {
      // The cause stays out: what a handler threw may quote a message.
      const logged: unknown = logger.warn(
        { code, ...(messageId && { messageId }), ...(suppressed && { suppressed }) },
        message,
      );
      if (isPromiseLike(logged)) logged.then(undefined, () => undefined);
    } catch {
      // A broken logger has nowhere to be reported, and must not stop the mail.
    }
  }

  return {
    faults$: faults$.asObservable(),
    report(error) {
      if (hasCode(error, 'CLIENT_STOPPED', 'CLIENT_CLOSED')) return;
      const fault = asSealstreamError(error);
      log(fault);
      faults$.next(fault);
    },
    complete: () => faults$.complete(),
  };
}
