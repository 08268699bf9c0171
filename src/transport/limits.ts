import { HOUR_MS, MINUTE_MS, SECOND_MS } from '../core/durations.js';

export const REQUEST_DEADLINE_MS = 30 * SECOND_MS;
/** A connection lookup younger than this is used without a request. */
export const LOOKUP_FRESH_MS = 5 * MINUTE_MS;
/** One up to this age stands in when the Relay cannot be reached. */
export const LOOKUP_FALLBACK_MS = 1 * HOUR_MS;
/** A Relay cannot make a client wait for longer than this. */
export const MAX_RETRY_AFTER_MS = 1 * HOUR_MS;
/** A request of several posts stays within this, since nginx refuses more than 1 MiB unless it is told otherwise. */
export const POSTS_REQUEST_BYTES = 1_000_000;
/** How much of a Relay's error message is passed on. */
export const RELAY_MESSAGE_CHARACTERS = 300;
/** How long a dropped socket may take to hand its last frames to the system. */
export const SOCKET_FLUSH_MS = 250;
