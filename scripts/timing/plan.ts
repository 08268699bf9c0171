import type { Marble } from './collect.js';
import { drawDiagram } from './diagram.js';

/** Trust rules and field scenarios may be named by a marble, but have their own pages. */
const OTHER_FAMILIES = /^[KF]/;
/** A timing rule is a heading, its text, and its picture. */
const TIMING_RULE = /^(### ([A-Z]\d+)\b.*\n\n(?:(?!!\[).+\n)+)(?:\n!\[.*\n)?/gm;
const PLAIN_RULE = /^- \*\*([A-Z]\d+)\*\*/gm;

export interface Plan {
  /** The page, with a link under each rule that has a picture. */
  readonly page: string;
  /** By file name. */
  readonly pictures: ReadonlyMap<string, string>;
  /** What running the generator cannot mend. */
  readonly problems: readonly string[];
}

/** A test about two rules illustrates the second only for want of one of its own. */
function firstTestOf(id: string, marbles: readonly Marble[]): Marble | undefined {
  const drawable = marbles.filter(({ lanes }) => lanes.length > 0);
  return drawable.find(({ ids }) => ids[0] === id) ?? drawable.find(({ ids }) => ids.includes(id));
}

export function planDocs(current: string, marbles: readonly Marble[]): Plan {
  const named = new Set(marbles.flatMap(({ ids }) => ids));
  const described = new Set([...current.matchAll(PLAIN_RULE)].map(([, id]) => id));
  const pictures = new Map<string, string>();
  const problems: string[] = [];

  const page = current.replace(TIMING_RULE, (_entry, text: string, id: string) => {
    described.add(id);
    const test = firstTestOf(id, marbles);
    if (!test) {
      problems.push(named.has(id) ? `${id} has no marble that calls expectObservable` : `${id} has no marble`);
      return text;
    }
    pictures.set(`${id}.svg`, drawDiagram(id, test));
    return `${text}\n![The timeline of ${id}](timing/${id}.svg)\n`;
  });

  for (const id of named) {
    if (!described.has(id) && !OTHER_FAMILIES.test(id)) problems.push(`${id} has a marble, but no entry in the page`);
  }
  return { page, pictures, problems };
}
