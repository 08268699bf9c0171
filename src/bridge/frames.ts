import * as t from 'io-ts';
import { checked, type Codec, integer, list, shape } from '../wire/codec.js';
import { decode, isBytes } from './json.js';
import { errorFields, type ErrorFields } from './values.js';

/** What a page says about a request that is open. */
export type FollowUp =
  | { readonly type: 'cancel'; readonly id: number }
  /** The page has taken half a window of values, or wants the next chunk of a stream. */
  | { readonly type: 'credit'; readonly id: number }
  | Done
  | BlobRange;

/** The host asks for some bytes of a Blob that a request named. */
export interface BlobRead {
  readonly type: 'read';
  readonly id: number;
  readonly turn: number;
  readonly blob: number;
  readonly start: number;
  readonly end: number;
}

/** The answer to a {@link BlobRead}. It has no `value` if the Blob could not be read. */
export interface BlobRange {
  readonly type: 'range';
  readonly id: number;
  readonly turn: number;
  readonly value?: Uint8Array;
}

/** How the work on a message ended. */
export interface Done {
  readonly type: 'done';
  readonly id: number;
  readonly turn: number;
  readonly succeeded: boolean;
  /** The message came ahead of its turn, and the handler was not run. */
  readonly declined?: boolean;
  /** The handler was quick, so the host may send the next messages without waiting for each answer. */
  readonly takesAhead?: boolean;
}

export interface Request {
  readonly type: 'request';
  readonly id: number;
  readonly name: string;
  readonly args: readonly unknown[];
  /** The run of a hook that it was called from, where the host runs hooks in the page. */
  readonly hook?: number;
  /** The argument whose `signal` was taken out. Cancelling the request aborts the one that the host puts in. */
  readonly signalIn?: number;
}

export type PageFrame =
  /** Starts a session, and ends the one before it. */
  | { readonly type: 'hello' }
  /** Ends the session: the page is being unloaded. */
  | { readonly type: 'bye' }
  | { readonly type: 'pong' }
  | Request
  | FollowUp;

export interface Answered {
  readonly value?: unknown;
  /** How many values were dropped before this one. */
  readonly missed?: number;
  /** The command's result is a ReadableStream, and the values that follow are its chunks. */
  readonly isStream?: boolean;
}

/** A command and a stream are both answered as an Observable is. */
export type Answer =
  | ({ readonly type: 'next'; readonly id: number } & Answered)
  | { readonly type: 'error'; readonly id: number; readonly error: ErrorFields }
  | { readonly type: 'complete'; readonly id: number };

export type HostFrame =
  | { readonly type: 'welcome'; readonly version: number; readonly account: string; readonly deviceId: number }
  | { readonly type: 'ping' }
  /** The host has ended the session. */
  | { readonly type: 'reset' }
  | BlobRead
  | Answer;

const MAX_ARGUMENTS = 3;
const id = integer(0);
const typed = t.type({ type: t.string });

/** Makes a reader that gives a frame, nothing for a type that it does not know, and `refused` for all else. */
function reader<Frame extends { type: string }>(codecs: {
  [Type in Frame['type']]: Codec<Omit<Extract<Frame, { type: Type }>, 'type'>>;
}): (text: unknown) => readonly (Frame | { type: 'refused' })[] {
  return (text) => {
    const json = decode(text);
    if (!typed.is(json)) return [{ type: 'refused' }];
    if (!Object.hasOwn(codecs, json.type)) return [];
    const fits: boolean = codecs[json.type as Frame['type']].is(json);
    return [fits ? (json as Frame) : { type: 'refused' }];
  };
}

export const readPageFrame = reader<PageFrame>({
  hello: typed,
  bye: typed,
  pong: typed,
  request: shape({ id, name: t.string, args: list(t.unknown, 0, MAX_ARGUMENTS) }, { hook: id, signalIn: id }),
  cancel: t.type({ id }),
  credit: t.type({ id }),
  range: shape({ id, turn: id }, { value: checked<Uint8Array>('bytes', isBytes) }),
  done: shape({ id, turn: id, succeeded: t.boolean }, { declined: t.boolean, takesAhead: t.boolean }),
});

export const readHostFrame = reader<HostFrame>({
  welcome: t.type({ version: id, account: t.string, deviceId: id }),
  ping: typed,
  reset: typed,
  next: shape({ id }, { missed: id, isStream: t.boolean }),
  error: t.type({ id, error: errorFields }),
  complete: t.type({ id }),
  read: t.type({ id, turn: id, blob: id, start: id, end: id }),
});
