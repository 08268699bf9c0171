import { DAY_MS } from '../../core/durations.js';

// These are libsignal's. With any other value, the two engines would disagree on which messages decrypt.

/** How far ahead of its chain a message may be. */
export const MAX_JUMP = 25_000;
/** How many keys a chain keeps for messages that have not arrived. */
export const MAX_SKIPPED_KEYS = 2000;
/** A post-quantum chain deletes its outdated keys only once it holds more than this many. */
export const MAX_UNTRIMMED_KEYS = 2200;
export const MAX_RECEIVING_CHAINS = 5;
export const MAX_ARCHIVED_STATES = 40;
export const MAX_SENDER_KEY_STATES = 5;
/** How long a session may send before its peer first answers. */
export const MAX_UNANSWERED_MS = 30 * DAY_MS;
/** The range of the time that endorsements have left when they are received. */
export const MIN_ENDORSEMENT_SECONDS = 2 * 3600;
export const MAX_ENDORSEMENT_SECONDS = 7 * 86_400;
