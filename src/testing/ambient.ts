import { AsyncLocalStorage, createHook } from 'node:async_hooks';
import { asyncScheduler, type SchedulerLike } from 'rxjs';

/** What a run takes over for the code that it calls, however many awaits later. */
export interface Ambient {
  readonly scheduler: SchedulerLike;
  readonly wallNow: () => number;
  readonly resourceCreated: (id: number, type: string, resource: object) => void;
  readonly resourceCalledBack: (id: number) => void;
}

const current = new AsyncLocalStorage<Ambient>();
const running = new Set<Ambient>();
let restore = (): void => undefined;

function active(): Ambient | undefined {
  const ambient = current.getStore();
  return ambient && running.has(ambient) ? ambient : undefined;
}

/** Code outside a run, a concurrent test for one, falls through to the real scheduler. */
function install(): () => void {
  const original = Object.getOwnPropertyDescriptors(asyncScheduler);
  const real: SchedulerLike = { now: asyncScheduler.now, schedule: asyncScheduler.schedule.bind(asyncScheduler) };
  Object.assign(asyncScheduler, {
    now: () => active()?.wallNow() ?? real.now(),
    schedule: (...args: Parameters<SchedulerLike['schedule']>) => (active()?.scheduler ?? real).schedule(...args),
  });
  const hook = createHook({
    init(id, type, _trigger, resource) {
      if (type !== 'PROMISE') active()?.resourceCreated(id, type, resource);
    },
    after(id) {
      for (const ambient of running) ambient.resourceCalledBack(id);
    },
  }).enable();
  return () => {
    hook.disable();
    current.disable();
    Reflect.deleteProperty(asyncScheduler, 'schedule');
    for (const key of ['now', 'schedule'] as const) {
      if (Object.hasOwn(original, key)) Object.defineProperty(asyncScheduler, key, original[key]);
    }
  };
}

/** Runs `work` with RxJS's default scheduler on virtual time. The last run to end puts everything back. */
export async function withAmbient<T>(ambient: Ambient, work: () => Promise<T>): Promise<T> {
  if (running.size === 0) restore = install();
  running.add(ambient);
  try {
    return await current.run(ambient, work);
  } finally {
    running.delete(ambient);
    if (running.size === 0) restore();
  }
}
