import { SealstreamError } from '../core/errors.js';

export function clientStopped(): SealstreamError {
  return new SealstreamError('CLIENT_STOPPED', 'The client was stopped', { retryable: true });
}

/** Every request and wait belongs to the period in which its task began. `stop()` ends the period, and all of them. */
export class Activity {
  #period = new AbortController();

  get signal(): AbortSignal {
    return this.#period.signal;
  }

  end(): void {
    const ended = this.#period;
    this.#period = new AbortController();
    ended.abort(clientStopped());
  }
}
