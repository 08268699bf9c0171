// For a consumer on another thread, where a round trip costs more than a quick page's work.

export const TAKE_AHEAD = Symbol('take ahead');
export const DECLINED = Symbol('declined');

/**
 * A hidden part of a message handler's context. After it is called with `true`, the handler is given the next messages
 * without waiting for its answer. It must run them in order, or fail with `DECLINED` before it starts one.
 */
export interface AheadSwitch {
  readonly [TAKE_AHEAD]?: (takesAhead: boolean) => void;
}
