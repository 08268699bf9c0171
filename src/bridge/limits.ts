import { SECOND_MS } from '../core/durations.js';

export const BRIDGE_VERSION = 1;

export const HEARTBEAT_MS = 3 * SECOND_MS;
/** Counted in beats and not in time, so that waking from a suspend is not taken for the other side's death. */
export const SILENT_BEATS = 4;
/** How long a first connection, or a command, waits for the host. */
export const PATIENCE_MS = SILENT_BEATS * HEARTBEAT_MS;
export const RECONNECT_MS = SECOND_MS;

/** Values of one stream that may be on their way to the page. */
export const WINDOW_VALUES = 64;
/** The page asks for more at half the window, so that a quick page never waits. */
export const CREDIT_VALUES = WINDOW_VALUES / 2;
/** Values of one stream that the host keeps beyond the window: fewer of those that have a body. */
export const BACKLOG_MESSAGES = 1000;
export const BACKLOG_EVENTS = 10_000;

/** A page whose handler takes less is sent messages ahead of their turn. A batch of them must fit in a handler's timeout. */
export const QUICK_HANDLER_MS = 10;
/** Handled messages that a page remembers, in case its word of them was lost. */
export const REMEMBERED_MESSAGES = 100;

export const REQUEST_CHARACTERS = 4 * 1024 * 1024;
/** A UTF-16 unit takes up to three bytes in UTF-8. */
export const REQUEST_BYTES = 3 * REQUEST_CHARACTERS;
