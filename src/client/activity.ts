import { setMaxListeners } from 'node:events';
import { SealstreamError } from '../core/errors.js';

export function clientStopped(): SealstreamError {
  return new SealstreamError('CLIENT_STOPPED', 'The client was stopped', { retryable: true });
}

function newPeriod(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}

/** Every request and wait belongs to the period in which its task began. `stop()` ends the period, and all of them. */
export class Activity {
  #period = newPeriod();

  get signal(): AbortSignal {
    return this.#period.signal;
  }

  end(): void {
    const ended = this.#period;
    this.#period = newPeriod();
    ended.abort(clientStopped());
  }
}
