import { between, doubling } from '../operators/retry-with-backoff.js';
import {
  FAILED_WORK_FIRST_BASE_MS,
  FAILED_WORK_JITTER,
  FAILED_WORK_MAX_BASE_MS,
  LOST_ACK_FIRST_MS,
  LOST_ACK_MAX_MS,
  RECONNECT_FIRST_CEILING_MS,
  RECONNECT_MAX_CEILING_MS,
  RECOVERY_MAX_MS,
  RECOVERY_MIN_MS,
} from './limits.js';

// How long each wait is. `failures` counts from 1.

/** C1, and P10 for a failed pull. */
export function reconnectWaitMs(failures: number, random: () => number): number {
  return between(0, doubling(failures, RECONNECT_FIRST_CEILING_MS, RECONNECT_MAX_CEILING_MS), random);
}

/** M5. */
export function failedWorkWaitMs(failures: number, random: () => number): number {
  const baseMs = doubling(failures, FAILED_WORK_FIRST_BASE_MS, FAILED_WORK_MAX_BASE_MS);
  return between(baseMs * (1 - FAILED_WORK_JITTER), baseMs * (1 + FAILED_WORK_JITTER), random);
}

/** A3. */
export function lostAckWaitMs(failures: number): number {
  return doubling(failures, LOST_ACK_FIRST_MS, LOST_ACK_MAX_MS);
}

/** C4. */
export function recoveryWaitMs(random: () => number): number {
  return between(RECOVERY_MIN_MS, RECOVERY_MAX_MS, random);
}
