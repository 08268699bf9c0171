import { firstValueFrom, type Observable, timer } from 'rxjs';
import type { Platform } from '../../../client/platform.js';

/** A page that takes longer than this over a message is slower than a commit is. */
const QUIET_MS = 4;
const MAX_TURN_MS = 25;

/** A message to oneself is the next task. A timer would wait 4 ms once it is nested. */
function tasks(): () => Promise<void> {
  const { port1, port2 } = new MessageChannel();
  const waiting: (() => void)[] = [];
  port1.onmessage = () => waiting.shift()?.();
  return () => new Promise((resolve) => (waiting.push(resolve), port2.postMessage(null)));
}

/**
 * All that finishes in one turn shares a commit. But each handler ends in a task of its own, when the page answers,
 * which would cost a commit for each message. So a turn goes on for as long as the page keeps answering.
 */
export function turns(pageAnswered$: Observable<unknown>): Platform['nextTurn'] {
  const nextTask = tasks();
  let answeredAt = -Infinity;
  pageAnswered$.subscribe(() => (answeredAt = performance.now()));

  return async () => {
    await nextTask();
    const end = performance.now() + MAX_TURN_MS;
    while (performance.now() < Math.min(answeredAt + QUIET_MS, end)) await firstValueFrom(timer(QUIET_MS));
  };
}
