import type { Observer } from 'rxjs';
import type { SocketEvent } from './network.js';

/** The close code of a socket that ended without a close frame. */
export const ABNORMAL_CLOSURE = 1006;
export const NORMAL_CLOSURE = 1000;

export interface SocketListener {
  readonly received: (frame: string | undefined) => void;
  readonly closed: (event: Omit<Extract<SocketEvent, { type: 'closed' }>, 'type'>) => void;
}

/** Gathers the frames that arrive before `later` calls back into one event, and lets no close overtake them. */
export function socketListener(observer: Observer<SocketEvent>, later: (flush: () => void) => void): SocketListener {
  let frames: (string | undefined)[] = [];

  function flush(): void {
    const burst = frames;
    frames = [];
    if (burst.length > 0) observer.next({ type: 'received', frames: burst });
  }

  return {
    received(frame) {
      if (frames.push(frame) === 1) later(flush);
    },
    closed(event) {
      flush();
      observer.next({ type: 'closed', ...event });
      observer.complete();
    },
  };
}
