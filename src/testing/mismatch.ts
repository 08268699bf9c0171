import { inspect, isDeepStrictEqual } from 'node:util';
import { formatDuration } from './duration.js';
import type { Timed } from './marbles.js';

const EVENTS_BEFORE = 4;
const EVENTS_SHOWN = 10;
const LONGEST_INLINE_VALUE = 24;

type Event = Timed<unknown>;

/** Errors carry stacks and causes that no test wants to spell out, so only the fields that it names count. */
function errorFits(expected: unknown, actual: unknown): boolean {
  if (expected === undefined) return true;
  if (!(actual instanceof Error) || typeof expected !== 'object' || expected === null) {
    return isDeepStrictEqual(expected, actual);
  }
  const keys = [...Object.keys(expected), ...(expected instanceof Error ? ['name', 'message'] : [])];
  return keys.every((key) => errorFits(Reflect.get(expected, key), Reflect.get(actual, key)));
}

function fits(expected?: Event, actual?: Event): boolean {
  if (!expected || !actual || expected.at !== actual.at) return false;
  if (expected.kind === 'E') return actual.kind === 'E' && errorFits(expected.error, actual.error);
  return isDeepStrictEqual(expected, actual);
}

function labelOf(event: Event): string {
  if (event.kind === 'C') return '|';
  if (event.kind === 'E' && event.error === undefined) return '#';
  const shown: unknown = event.kind === 'N' ? event.value : event.error;
  const text =
    shown instanceof Error ? String(shown) : inspect(shown, { depth: 6, breakLength: Infinity, compact: true });
  return event.kind === 'E' ? `# ${text}` : text;
}

/** The two timelines one above the other, around their first difference; undefined if there is none. */
export function describeMismatch(expected: readonly Event[], actual: readonly Event[]): string | undefined {
  const length = Math.max(expected.length, actual.length);
  const first = Array.from({ length }).findIndex((_, index) => !fits(expected[index], actual[index]));
  if (first < 0) return undefined;

  const from = Math.max(0, first - EVENTS_BEFORE);
  const to = Math.min(length, from + EVENTS_SHOWN);
  const footnotes: string[] = [];
  const cell = (event?: Event): string => {
    if (!event) return '';
    const label = labelOf(event);
    if (label.length <= LONGEST_INLINE_VALUE) return `${formatDuration(event.at)} ${label}`;
    if (!footnotes.includes(label)) footnotes.push(label);
    return `${formatDuration(event.at)} [${footnotes.indexOf(label) + 1}]`;
  };
  const columns = Array.from({ length: to - from }, (_, offset) => [
    cell(expected[from + offset]),
    cell(actual[from + offset]),
    from + offset === first ? '^' : '',
  ]);
  const row = (title: string, line: number, total: number): string => {
    const cells = columns.map((column) => column[line]!.padEnd(Math.max(...column.map((text) => text.length))));
    const rest = total > to ? `… ${total - to} more` : '';
    const events = title && total === 0 ? ['(nothing)'] : [...(from > 0 ? [title ? '…' : ' '] : []), ...cells, rest];
    return `  ${title.padEnd(9)} ${events.join('   ')}`.trimEnd();
  };
  return [
    row('expected:', 0, expected.length),
    row('actual:', 1, actual.length),
    row('', 2, 0),
    ...footnotes.map((label, index) => `  [${index + 1}] ${label}`),
  ].join('\n');
}
