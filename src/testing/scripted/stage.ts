import type { Machine } from '../machine.js';
import type { Activity, PerAttempt, RelayScript } from './script.js';
import type { StoredMail } from './stored-mail.js';

/** What the two halves of a scripted Relay share. */
export interface Stage {
  readonly script: RelayScript;
  readonly mail: StoredMail;
  readonly after: Machine['after'];
  readonly log: (activity: Activity, ...ids: readonly string[]) => void;
  readonly cause: (text: string) => void;
  /** A mistake in the script must fail the test, and not pass for a failure of the network. */
  readonly fail: (error: unknown) => void;
}

/** Gives the script's entry for each attempt in turn. */
export function attempts<T, Request>(entries: PerAttempt<T, Request> | undefined, usual: T): (request: Request) => T {
  let count = 0;
  return (request) => {
    const index = count++;
    if (typeof entries === 'function') return (entries as (request: Request, index: number) => T)(request, index);
    return ((Array.isArray(entries) ? entries[index] : entries) as T | undefined) ?? usual;
  };
}
