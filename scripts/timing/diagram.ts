import { formatDuration } from '../../src/testing/duration.js';
import type { Marble } from './collect.js';
import { CHARACTER_PX, type Column, layOut, type Pill, pillWidth, rightEdge, wrap } from './layout.js';

const MARGIN_PX = 18;
const NARROWEST_PX = 600;
const WIDEST_PX = 1000;
const ARROW_PX = 24;
const ROW_PX = 25;
const LINE_PX = 18;
const PILL_LINE_PX = 14;

const INK = '#1f2328';
const FAINT = '#59636e';
const RULE = '#d1d9e0';
/** Fill and outline. The picture brings its own background, so these read the same on a dark page. */
const COLOURS = [
  ['#ddf4ff', '#0969da'],
  ['#dafbe1', '#1a7f37'],
  ['#fff8c5', '#9a6700'],
  ['#fbefff', '#8250df'],
  ['#fff1e5', '#bc4c00'],
  ['#ffeff7', '#bf3989'],
] as const;
const SPECIAL_COLOURS = {
  E: ['#ffebe9', '#cf222e'],
  C: ['#eff2f5', FAINT],
  cause: ['#f6f8fa', FAINT],
  more: ['#fff', RULE],
} as const;

type Attributes = Record<string, string | number>;

function element(name: string, attributes: Attributes, content?: string): string {
  const pairs = Object.entries(attributes).map(
    ([key, value]) => ` ${key}="${typeof value === 'number' ? Math.round(value * 10) / 10 : value}"`,
  );
  const escaped = content?.replace(/\p{Cc}/gu, ' ').replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
  return `<${name}${pairs.join('')}${escaped === undefined ? '/>' : `>${escaped}</${name}>`}`;
}

const text = (x: number, y: number, content: string, attributes: Attributes = {}): string =>
  element('text', { x, y, ...attributes }, content);
const centred = (x: number, y: number, content: string, fill = INK): string =>
  text(x, y, content, { 'text-anchor': 'middle', fill });

const heightOf = (pills: readonly Pill[]): number =>
  pills.reduce((sum, { lines }) => sum + ROW_PX + (lines.length - 1) * PILL_LINE_PX, 0);

/** Pills that begin with the same word share a colour. */
function palette(): (pill: Pill) => readonly [string, string] {
  const words: string[] = [];
  return ({ kind, lines }) => {
    if (kind !== 'N') return SPECIAL_COLOURS[kind];
    const word = lines.join(' ').replace(/ .*|\d+/g, '');
    if (!words.includes(word)) words.push(word);
    return COLOURS[words.indexOf(word) % COLOURS.length]!;
  };
}

function stack(pills: readonly Pill[], x: number, lineY: number, colourOf: ReturnType<typeof palette>): string[] {
  return pills.flatMap((pill, index) => {
    const [fill, stroke] = colourOf(pill);
    const [y, width, height] = [lineY + heightOf(pills.slice(0, index)), pillWidth(pill), heightOf([pill]) - 3];
    return [
      element('rect', { x: x - width / 2, y: y - 11, width, height, rx: pill.kind === 'cause' ? 2 : 11, fill, stroke }),
      ...pill.lines.map((line, row) => centred(x, y + 4 + row * PILL_LINE_PX, line)),
    ];
  });
}

function axis(columns: readonly Column[], y: number): string[] {
  return columns.flatMap(({ x, at, gap }, index) => [
    centred(x, y + LINE_PX, formatDuration(at)),
    ...(gap ? [centred((x + columns[index - 1]!.x) / 2, y, gap.text, FAINT)] : []),
  ]);
}

/** One line for each stream that the test asserted, over a shared axis of times and of the waits between them. */
export function drawDiagram(id: string, marble: Marble): string {
  const title = `${id}: ${marble.title}`;
  const { rows, columns: laidOut } = layOut(marble, WIDEST_PX - 2 * MARGIN_PX - ARROW_PX);
  const width = Math.ceil(Math.max(NARROWEST_PX, rightEdge(laidOut) + 2 * MARGIN_PX + ARROW_PX));
  const stretch = (width - 2 * MARGIN_PX - ARROW_PX) / rightEdge(laidOut);
  const first = laidOut[0]!.x;
  const columns = laidOut.map((column) => ({ ...column, x: MARGIN_PX + first + (column.x - first) * stretch }));
  const colourOf = palette();
  const right = width - MARGIN_PX;

  const caption = wrap(title, Math.floor((width - 2 * MARGIN_PX) / CHARACTER_PX));
  const shapes = caption.map((line, index) => text(MARGIN_PX, 26 + index * LINE_PX, line, { 'font-weight': 'bold' }));
  const guides: string[] = [];
  let y = 18 + caption.length * LINE_PX;

  for (const [index, { name }] of rows.entries()) {
    if (name) shapes.push(text(MARGIN_PX, (y += LINE_PX) - 4, name, { fill: FAINT }));
    const top = y + 4;
    const lineY = y + 16;
    const depth = Math.max(0, ...columns.map(({ stacks }) => heightOf(stacks[index]!)));
    y += Math.max(ROW_PX, depth) + 10;
    shapes.push(element('path', { d: `M${MARGIN_PX} ${lineY}H${right}m-7 -4l7 4l-7 4`, stroke: FAINT, fill: 'none' }));
    if (depth === 0) shapes.push(text(right - ARROW_PX, lineY - 6, 'nothing', { fill: FAINT, 'text-anchor': 'end' }));
    for (const [position, { x, stacks, gap }] of columns.entries()) {
      guides.push(element('line', { x1: x, x2: x, y1: top, y2: index === rows.length - 1 ? y + 16 : y, stroke: RULE }));
      if (gap?.isCut) {
        const middle = Math.round((x + columns[position - 1]!.x) / 2);
        shapes.push(element('path', { d: `M${middle - 6} ${lineY + 7}l6 -14m6 0l-6 14`, stroke: FAINT }));
      }
      shapes.push(...stack(stacks[index]!, x, lineY, colourOf));
    }
  }

  const height = y + 44;
  const font = 'font-family="ui-monospace, Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="12"';
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" ${font} fill="${INK}">`,
    element('title', {}, title),
    element('rect', { x: 0.5, y: 0.5, width: width - 1, height: height - 1, rx: 8, fill: '#fff', stroke: RULE }),
    ...guides,
    ...shapes,
    ...axis(columns, y + 12),
    '</svg>\n',
  ].join('\n');
}
