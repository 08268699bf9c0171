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

/** Before a reconnect, or after a failed pull: random, up to a ceiling that doubles. */
export function reconnectWaitMs(failures: number, random: () => number): number {
  return between(0, doubling(failures, RECONNECT_FIRST_CEILING_MS, RECONNECT_MAX_CEILING_MS), random);
}

/** Before the pull that retries failed work: random, around a base that doubles. */
export function failedWorkWaitMs(failures: number, random: () => number): number {
  const baseMs = doubling(failures, FAILED_WORK_FIRST_BASE_MS, FAILED_WORK_MAX_BASE_MS);
  return between(baseMs * (1 - FAILED_WORK_JITTER), baseMs * (1 + FAILED_WORK_JITTER), random);
}

/** Before the pull that follows a lost acknowledgment: it doubles, with no jitter. */
export function lostAckWaitMs(failures: number): number {
  return doubling(failures, LOST_ACK_FIRST_MS, LOST_ACK_MAX_MS);
}

/** Between pulls while the socket is down. */
export function recoveryWaitMs(random: () => number): number {
  return between(RECOVERY_MIN_MS, RECOVERY_MAX_MS, random);
}
