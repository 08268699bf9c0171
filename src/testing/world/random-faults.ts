import { invalidArgument } from '../../core/errors.js';
import { durationMs } from '../duration.js';
import { seededRandom } from '../random.js';
import type { Run } from '../run.js';
import type { Fate, World } from './api.js';
import { FRAMES, ROUTES } from './interceptors.js';

const FRAME_FAULTS = ['delayed', 'request-lost', 'response-lost', 'hung', 'duplicated'] as const;
const REQUEST_FAULTS = [...FRAME_FAULTS, { status: 503 }] as const;

export function randomFaults(run: Run, intercept: World['intercept']): World['randomFaults'] {
  const random = seededRandom(run.seed, 'faults');
  return ({ client, route = ROUTES, rate = 0.1, maxDelay = '5s' } = {}) => {
    if (!(rate >= 0 && rate <= 1)) throw invalidArgument('rate must be a number from 0 to 1');
    const maxDelayMs = durationMs(maxDelay);
    return intercept({ client, route }, (traffic): Fate | Promise<void> | undefined => {
      if (random() >= rate) return undefined;
      const faults = traffic.route.startsWith(FRAMES) ? FRAME_FAULTS : REQUEST_FAULTS;
      const fault = faults[Math.floor(random() * faults.length)];
      return fault === 'delayed' ? new Promise((go) => run.home.after(random() * maxDelayMs, go)) : fault;
    });
  };
}
