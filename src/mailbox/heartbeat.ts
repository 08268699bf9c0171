import { defer, EMPTY, exhaustMap, filter, interval, map, merge, type Observable, take, tap } from 'rxjs';
import type { Runtime } from '../core/runtime.js';
import { deadline } from '../operators/deadline.js';
import { PING_INTERVAL_MS, SUSPEND_GAP_MS } from './limits.js';
import { SocketLost } from './reasons.js';

type Clocks = Pick<Runtime, 'scheduler' | 'wallNow'>;

/** Pings a socket, and emits for each answer. Fails if it leaves one unanswered, or the machine was suspended. */
export function heartbeat(
  socket: { ping: () => void; pongs$: Observable<unknown>; suspendChecks$: Observable<unknown> },
  clocks: Clocks,
): Observable<unknown> {
  const ping$ = defer(() => {
    socket.ping();
    return EMPTY;
  });
  const answer$ = merge(socket.pongs$, ping$).pipe(
    take(1),
    deadline(PING_INTERVAL_MS, { error: () => new SocketLost('silent'), scheduler: clocks.scheduler }),
  );
  return ticks(socket.suspendChecks$, clocks).pipe(exhaustMap(() => answer$));
}

/** The monotonic clock runs on through a suspend on some systems; on the others, only the wall clock does. */
function ticks(suspendChecks$: Observable<unknown>, { scheduler, wallNow }: Clocks): Observable<unknown> {
  const read = (): { monotonic: number; wall: number } => ({ monotonic: scheduler.now(), wall: wallNow() });

  return defer(() => {
    let lastTick = read();
    const requireAwake = (): void => {
      const { monotonic, wall } = read();
      const elapsedMs = monotonic - lastTick.monotonic;
      const gapMs = Math.max(elapsedMs - PING_INTERVAL_MS, wall - lastTick.wall - elapsedMs);
      if (gapMs > SUSPEND_GAP_MS) throw new SocketLost('suspended');
    };
    return merge(interval(PING_INTERVAL_MS, scheduler), suspendChecks$.pipe(map(() => 'check'))).pipe(
      tap(requireAwake),
      filter((cause) => cause !== 'check'),
      tap(() => (lastTick = read())),
    );
  });
}
