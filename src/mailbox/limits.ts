import { SECOND_MS } from '../core/durations.js';

export const RECONNECT_FIRST_CEILING_MS = 1 * SECOND_MS;
export const RECONNECT_MAX_CEILING_MS = 30 * SECOND_MS;
export const HANDSHAKE_DEADLINE_MS = 10 * SECOND_MS;
export const PING_INTERVAL_MS = 30 * SECOND_MS;
/** More time than this, unaccounted for since the last tick, means that the machine slept. */
export const SUSPEND_GAP_MS = 10 * SECOND_MS;

export const RECOVERY_MIN_MS = 1 * SECOND_MS;
export const RECOVERY_MAX_MS = 3 * SECOND_MS;

export const FAILED_WORK_FIRST_BASE_MS = 2 * SECOND_MS;
export const FAILED_WORK_MAX_BASE_MS = 64 * SECOND_MS;
/** The failed-work wait strays from its base by up to this share, either way. */
export const FAILED_WORK_JITTER = 0.5;
/** A pull that starts this soon after a failure cannot show that the item is gone. */
export const FAILED_WORK_GRACE_MS = 5 * SECOND_MS;
export const RECEIPT_ATTEMPTS = 10;

export const LOST_ACK_FIRST_MS = 2 * SECOND_MS;
export const LOST_ACK_MAX_MS = 64 * SECOND_MS;

export const QUEUE_CAPACITY = 100;
export const BATCH_RECEIPTS = 32;
export const EPHEMERAL_CAPACITY = 100;

/** How many failed messages, and how many failed receipts, are remembered. The pulls for these find the rest too. */
export const FAILED_IDS = 1000;
/** How many handled messages, and how many handled receipts, are remembered: far more than await acknowledgment. */
export const HANDLED_IDS = 2000;
/** Completed messages that wait for an HTTP acknowledgment. Those past it are acknowledged when offered again. */
export const OWED_IDS = 1000;
