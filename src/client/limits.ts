import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from '../core/durations.js';

// Input
export const MAX_TITLE_LENGTH = 256;
export const MAX_DEVICE_NAME_LENGTH = 100;
export const DEFAULT_HANDLER_TIMEOUT_MS = 120 * SECOND_MS;

// Sending
export const REQUEST_SLOTS = 4;
export const DEFAULT_MAX_PENDING_SENDS = 100_000;
export const PROBE_INTERVAL_MS = SECOND_MS;
export const SEND_LIFETIME_MS = 24 * HOUR_MS;
/** Twice the life of a send, so that no sealed post outlives its certificate. */
export const CERTIFICATE_MARGIN_MS = 2 * DAY_MS;
/** libsignal keeps a peer's last five chains. A post that waits is encrypted again while two are left to spare. */
export const TURNS_BEFORE_RENEWAL = 3;

// Attachments
/** With the request slots, they must leave a browser some of its six connections to one host. */
export const PARTS_IN_FLIGHT = 4;
/** After these, `send()` rejects as pending and the outbox goes on. */
export const UPLOAD_TRIES = 3;
/** After these, the stream fails. */
export const DOWNLOAD_TRIES = 10;

// Receipts
export const RECEIPT_QUIET_MS = 3 * SECOND_MS;
export const RECEIPT_MAX_AGE_MS = 30 * SECOND_MS;
export const RECEIPT_RETRY_MS = 5 * SECOND_MS;
export const RECEIPT_RETRIES = 5;

// Retry requests
export const RETRY_REQUEST_PAUSE_MS = SECOND_MS;
export const SESSION_REPAIR_INTERVAL_MS = MINUTE_MS;

// What is kept, and for how long
export const UPKEEP_INTERVAL_MS = HOUR_MS;
export const RETRY_COPY_LIFETIME_MS = 14 * DAY_MS;
/** The life of a send, of its retry copy, and of a resend on the Relay. */
export const MARKER_LIFETIME_MS = 45 * DAY_MS;
export const PARKED_PER_CONTACT = 1000;
export const PARKED_IN_ALL = 10_000;
export const UNKNOWN_CONTENT_PER_SENDER = 1000;
export const UNKNOWN_CONTENT_IN_ALL = 10_000;
/** For a device that has not announced its capabilities yet. */
export const HELD_JOBS_PER_DEVICE = 1000;

/** Updates that wait for their message. Each counts for at least `EARLY_UPDATE_MIN_BYTES`. */
export const EARLY_UPDATE_BYTES_PER_SENDER = 4 * 1024 * 1024;
export const EARLY_UPDATE_BYTES_IN_ALL = 64 * 1024 * 1024;
export const EARLY_UPDATE_MIN_BYTES = 4 * 1024;

// The history
export const DEFAULT_ENTRIES = 50;
export const MAX_ENTRIES = 10_000;
export const MAX_SEARCH_LENGTH = 1024;
/** A long job on the history lets other work in between steps of this size. */
export const ENTRIES_PER_STEP = 200;

// People
/** Watches that begin or end within this time share a frame. */
export const WATCH_BATCH_MS = 50;
/** How long `block()` and `deleteAccount()` wait for posts that they can do without. */
export const COURTESY_WAIT_MS = 5 * SECOND_MS;

// Keys
/** The pool is refilled when half of it is spent. */
export const ONE_TIME_KEYS = 100;
export const SIGNED_KEY_ROTATION_MS = 7 * DAY_MS;
/** A sender may use a claimed key for 30 days without an answer, and the Relay keeps that mail for 30 more. */
export const RETIRED_KEY_LIFETIME_MS = 65 * DAY_MS;
export const EPHEMERAL_SESSION_MESSAGES = 1000;

// Stopping
export const STOP_DEADLINE_MS = 5 * SECOND_MS;
/** For a handler that still runs when its consumer leaves or the client closes. */
export const HANDLER_GRACE_MS = 5 * SECOND_MS;
