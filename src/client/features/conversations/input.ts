import { invalidArgument, SealstreamError } from '../../../core/errors.js';
import { phrasesOf } from '../../../core/words.js';
import { conversationKey } from '../../../protocol/ids.js';
import type { Recipient } from '../../api.js';
import { check, checkFields, is } from '../../input.js';
import { DEFAULT_ENTRIES, MAX_ENTRIES, MAX_SEARCH_LENGTH } from '../../limits.js';
import { readRecipient } from '../messages/draft.js';

const limit = is.integerUpTo(MAX_ENTRIES);

export const readConversation = (of: Recipient): string => conversationKey(readRecipient(of));

export function readTimelineOptions(options: { limit?: number; before?: string } = {}): {
  limit: number;
  before?: string;
} {
  checkFields('timeline option', options, { limit, before: is.string });
  return { limit: options.limit ?? DEFAULT_ENTRIES, before: options.before };
}

export const unknownCursor = (): SealstreamError =>
  invalidArgument('`before` must be the id of an entry of the history');

export interface Search {
  readonly phrases: readonly string[];
  /** The conversation to look in. */
  readonly key?: string;
  readonly limit: number;
}

export function readSearch(text: string, options: { in?: Recipient; limit?: number } = {}): Search {
  check('text', text, is.text(0, MAX_SEARCH_LENGTH));
  checkFields('search option', options, { in: is.anything, limit });
  const key = options.in === undefined ? undefined : readConversation(options.in);
  return { phrases: phrasesOf(text), key, limit: options.limit ?? DEFAULT_ENTRIES };
}

export function checkIds(ids: readonly string[] | undefined): void {
  if (ids === undefined) return;
  check('ids', ids, is.list);
  ids.forEach((id, index) => check(`ids[${index}]`, id, is.string));
}

export function readPassphrase(options: { passphrase: string }): string {
  checkFields('archive option', options, { passphrase: is.anything });
  check('passphrase', options.passphrase, is.text(1, 1024));
  return options.passphrase;
}

export function historyIsOff(): SealstreamError {
  return new SealstreamError('UNSUPPORTED', '`conversations` needs the client option `history: true`');
}
