import { DAY_MS, MINUTE_MS } from '../core/durations.js';

export const PROTOCOL_VERSION = 1;

export const PAGE_MESSAGES = 100;
export const PAGE_RECEIPTS = 32;
export const PAGE_BYTES = 4 * 1024 * 1024;
export const IDS_PER_ACK = 100;
export const IDS_PER_RECEIPT = 100;
export const FRAME_BYTES = 1024 * 1024;
export const RESPONSE_BYTES = 8 * 1024 * 1024;
/** What parsing JSON costs follows its nesting and its number of values, far more than its size. */
export const JSON_DEPTH = 32;
export const BODY_VALUES = 50_000;
export const FRAME_VALUES = 10_000;

export const POSTS_PER_REQUEST = 100;
export const ACCOUNTS_PER_CLAIM = 100;
export const ONE_TIME_KEYS_PER_UPLOAD = 100;
export const DEVICES_PER_ACCOUNT = 5;
export const GROUP_MEMBERS = 1000;
export const WATCHES_PER_FRAME = 1000;

/** libsignal's own bounds; the second is what multi-recipient sealing can carry. */
export const MAX_DEVICE_ID = 127;
export const MAX_REGISTRATION_ID = 16383;

export const LINK_LIFETIME_MS = 10 * MINUTE_MS;
export const CERTIFICATE_LIFETIME_MS = 7 * DAY_MS;
/** Clients keep old keys and done markers for longer than this, so a Relay may not keep mail beyond it. */
export const MAX_RETENTION_MS = 30 * DAY_MS;
