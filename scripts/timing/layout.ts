import { inspect } from 'node:util';
import { formatDuration } from '../../src/testing/duration.js';
import type { Lane } from '../../src/testing/expectations.js';
import { marksOf, type Timed } from '../../src/testing/marbles.js';
import type { Marble } from './collect.js';

/** The advance of a 12 px monospace character. */
export const CHARACTER_PX = 7.3;
const PILL_PADDING_PX = 16;
const CHARACTERS_PER_LINE = 20;
const LINES_PER_PILL = 3;
const PILLS_PER_STACK = 6;
const COLUMNS_KEPT_AT_END = 2;

export interface Pill {
  readonly lines: readonly string[];
  readonly kind: Timed<unknown>['kind'] | 'cause' | 'more';
}

interface Row {
  readonly name?: string;
  readonly pills: readonly (Pill & { at: number })[];
}

/** One instant. Columns are spaced by the logarithm of the wait between them, so that 1 ms and 1 h fit on one line. */
export interface Column {
  readonly at: number;
  /** For each row, what happened, in order. */
  readonly stacks: readonly (readonly Pill[])[];
  readonly x: number;
  /** What lies between this column and the one before: a wait, or instants that did not fit. */
  readonly gap?: { readonly text: string; readonly isCut: boolean };
}

type Instant = Pick<Column, 'at' | 'stacks'>;

export const pillWidth = ({ lines }: Pill): number =>
  Math.max(...lines.map((line) => line.length)) * CHARACTER_PX + PILL_PADDING_PX;

function describe(value: unknown): string {
  if (typeof value === 'string') return value;
  if (Array.isArray(value)) return `[${value.map(describe).join(' ')}]`;
  const isPlain = typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;
  if (!isPlain) return inspect(value, { depth: 0, breakLength: Infinity });
  return Object.values(value).map(describe).join(' ') || '{}';
}

export function wrap(words: string, characters: number): string[] {
  return words.match(new RegExp(`\\S.{0,${characters - 1}}(?=\\s|$)|\\S{1,${characters}}`, 'g')) ?? [''];
}

function pillOf(kind: Pill['kind'], label: string): Pill {
  const lines = wrap(label, CHARACTERS_PER_LINE);
  return { kind, lines: lines.length > LINES_PER_PILL ? [...lines.slice(0, LINES_PER_PILL - 1), '…'] : lines };
}

function assertedRow({ name, expected = [], marbles = '', start }: Lane): Row {
  const symbols = marksOf(marbles).filter(({ symbol }) => symbol !== '^');
  const labelOf = (event: Timed<unknown>, index: number): string => {
    if (event.kind === 'C') return 'done';
    if (event.kind === 'E') return (event.error as { code?: string } | undefined)?.code ?? 'error';
    const label = event.value === undefined ? '•' : describe(event.value);
    const isBulky = typeof event.value === 'object' && label.length > CHARACTERS_PER_LINE;
    return (isBulky && symbols[index]?.symbol) || label;
  };
  return {
    name,
    pills: expected.map((event, index) => ({ ...pillOf(event.kind, labelOf(event, index)), at: start + event.at })),
  };
}

function stackOf(pills: readonly Pill[]): readonly Pill[] {
  if (pills.length <= PILLS_PER_STACK) return pills;
  const more = pillOf('more', `${pills.length - PILLS_PER_STACK + 1} more`);
  return [...pills.slice(0, PILLS_PER_STACK - 3), more, ...pills.slice(-2)];
}

function halfWidth({ at, stacks }: Instant): number {
  return Math.max(formatDuration(at).length * CHARACTER_PX, ...stacks.flat().map(pillWidth)) / 2;
}

function place(instants: readonly Instant[], shown: readonly number[]): Column[] {
  let x = 0;
  return shown.map((index, position) => {
    const instant = instants[index]!;
    const before = instants[shown[position - 1] ?? -1];
    if (!before) return { ...instant, x: (x = halfWidth(instant)) };
    const skipped = index - shown[position - 1]! - 1;
    const waitMs = instant.at - before.at;
    const text = skipped > 0 ? `${skipped} more` : `+${formatDuration(waitMs)}`;
    const spacingPx = 8 + 14 * Math.log10(1 + waitMs / 1000);
    x += Math.max(halfWidth(before) + spacingPx + halfWidth(instant), text.length * CHARACTER_PX + 14);
    return { ...instant, x, gap: { text, isCut: skipped > 0 } };
  });
}

export const rightEdge = (columns: readonly Column[]): number => columns.at(-1)!.x + halfWidth(columns.at(-1)!);

/** Leaves out instants before the last few, if they do not all fit in `widthPx`. */
function columnsOf(rows: readonly Row[], start: number, widthPx: number): Column[] {
  const times = [...new Set([start, ...rows.flatMap(({ pills }) => pills.map(({ at }) => at))])].sort((a, b) => a - b);
  const instants = times.map((at) => ({
    at,
    stacks: rows.map(({ pills }) => stackOf(pills.filter((pill) => pill.at === at))),
  }));
  const all = instants.map((_, index) => index);
  let columns = place(instants, all);
  for (let head = all.length - COLUMNS_KEPT_AT_END - 1; head > 0 && rightEdge(columns) > widthPx; head--) {
    columns = place(instants, [...all.slice(0, head), ...all.slice(-COLUMNS_KEPT_AT_END)]);
  }
  return columns;
}

/** The script goes on top, unless it would crowd out something that the test asserted. */
export function layOut({ lanes, script }: Marble, widthPx: number): { rows: readonly Row[]; columns: Column[] } {
  const start = lanes[0]?.start ?? 0;
  const asserted = lanes.map(assertedRow);
  const end = Math.max(...asserted.map(({ pills }) => pills.at(-1)?.at ?? start));
  const pills = script.filter(({ at }) => at <= end).map(({ at, text }) => ({ ...pillOf('cause', text), at }));
  const withScript = [{ name: 'script', pills }, ...asserted];
  const rows = pills.length > 0 && rightEdge(columnsOf(withScript, start, Infinity)) <= widthPx ? withScript : asserted;
  return { rows, columns: columnsOf(rows, start, widthPx) };
}
