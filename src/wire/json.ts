import { parseJson } from './codec.js';
import { JSON_DEPTH } from './limits.js';

/** V8 hashes a longer key by its length alone, so that an object of many such keys takes quadratic time to build. */
const KEY_LENGTH = 1024;

const codeOf = (character: string): number => character.charCodeAt(0);
const [QUOTE, BACKSLASH, COMMA, COLON] = [...'"\\,:'].map(codeOf);
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [...'[]{}'].map(codeOf);

/** The index of the quote that closes the string at `start`, or the end of the text. */
function endOfString(text: string, start: number): number {
  // Most of a body is base64, which has no escapes, and `indexOf` passes over it at the speed of memory.
  const quote = text.indexOf('"', start + 1);
  if (quote === -1) return text.length;
  if (text.charCodeAt(quote - 1) !== BACKSLASH) return quote;
  let at = start + 1;
  while (at < text.length && text.charCodeAt(at) !== QUOTE) at += text.charCodeAt(at) === BACKSLASH ? 2 : 1;
  return at;
}

/** Measures the text without building anything. Whether it is JSON at all is for the parser to say. */
function excessOf(text: string, maxValues: number): string | undefined {
  let depth = 0;
  let values = 0;
  let stringLength = 0;
  for (let at = 0; at < text.length; at++) {
    switch (text.charCodeAt(at)) {
      case QUOTE:
        stringLength = endOfString(text, at) - at - 1;
        at += stringLength + 1;
        break;
      case COLON:
        if (stringLength > KEY_LENGTH) return `has a key of more than ${KEY_LENGTH} characters`;
        break;
      case OPEN_ARRAY:
      case OPEN_OBJECT:
        if (++depth > JSON_DEPTH) return `is nested more than ${JSON_DEPTH} deep`;
        values++;
        break;
      case CLOSE_ARRAY:
      case CLOSE_OBJECT:
        depth--;
        break;
      case COMMA:
        values++;
    }
    if (values > maxValues) return `has more than ${maxValues} values`;
  }
  return undefined;
}

/** Parses JSON from the network, unless that would cost too much. `problem` goes after a subject: "The request …". */
export function parseWithin(text: string, maxValues: number): { json?: unknown; problem?: string } {
  const problem = excessOf(text, maxValues);
  if (problem) return { problem };
  const json = parseJson(text);
  return json === undefined ? { problem: 'is not JSON' } : { json };
}
