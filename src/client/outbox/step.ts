import type { SealstreamError } from '../../core/errors.js';
import type { Job, Outgoing } from '../../store/jobs.js';
import type { Errand } from './postal.js';

export type ReadyJob = Job & { readonly outgoing: Outgoing };

/** What a lane does next. */
export type Step =
  /** Look again: the lane's jobs have changed. */
  | { readonly kind: 'again' }
  | { readonly kind: 'post'; readonly jobs: readonly ReadyJob[] }
  /** Each errand is for one address, or group. If it is refused for good, so are the jobs for that. */
  | { readonly kind: 'errands'; readonly errands: ReadonlyMap<string, Errand> }
  /** With `blockedBy`, until an identity is trusted. */
  | { readonly kind: 'wait'; readonly waitMs: number; readonly blockedBy?: SealstreamError };

/** The last step's errands that were refused for good, under their keys. */
export type Refused = ReadonlyMap<string, SealstreamError>;

export const AGAIN: Step = { kind: 'again' };

export function errand(key: string, run: Errand): Step {
  return { kind: 'errands', errands: new Map([[key, run]]) };
}
