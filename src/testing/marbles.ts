import type { ObservableNotification } from 'rxjs';
import { invalidArgument } from '../core/errors.js';
import { type Duration, durationMs, termMs } from './duration.js';

/** Values with their times, all counted from the same start: `[['2s', 'pull'], ['6s', 'pull']]`. */
export type Timeline<T> = readonly (readonly [at: Duration, value: T])[];

export type Timed<T> = ObservableNotification<T> & { readonly at: number };

export interface Mark {
  readonly at: number;
  readonly symbol: string;
}

/** RxJS's notation, where each character but a space takes 1 ms. Hours and days are ours. */
export function marksOf(marbles: string): Mark[] {
  const marks: Mark[] = [];
  const unbalanced = (): Error => invalidArgument(`The parentheses of "${marbles}" do not match`);
  let now = 0;
  let groupAt: number | undefined;
  for (const word of marbles.split(/\s+/)) {
    const waitMs = termMs(word);
    now += waitMs ?? 0;
    for (const symbol of waitMs === undefined ? word : '') {
      if (symbol === '(' || symbol === ')') {
        if ((symbol === '(') !== (groupAt === undefined)) throw unbalanced();
        groupAt = symbol === '(' ? now : undefined;
      } else if (symbol !== '-') marks.push({ at: groupAt ?? now, symbol });
      now++;
    }
  }
  if (groupAt !== undefined) throw unbalanced();
  return marks;
}

/** Times count from `^`, where there is one. A letter stands for itself when there are no `values`. */
export function eventsOf<T>(source: string | Timeline<T>, values?: Record<string, T>, error?: unknown): Timed<T>[] {
  if (typeof source !== 'string') {
    const events = source.map(([at, value]): Timed<T> => ({ kind: 'N', at: durationMs(at), value }));
    if (events.every(({ at }, index) => at >= (events[index - 1]?.at ?? 0))) return events;
    throw invalidArgument('The times of a timeline count from its start, so they cannot go down');
  }
  const marks = marksOf(source);
  const zero = marks.find(({ symbol }) => symbol === '^')?.at ?? 0;
  return marks.flatMap(({ symbol, at: time }): Timed<T>[] => {
    const at = time - zero;
    if (symbol === '^') return [];
    if (symbol === '|') return [{ kind: 'C', at }];
    if (symbol === '#') return [{ kind: 'E', at, error }];
    if (symbol === '!') throw invalidArgument(`"${source}" has a "!", which belongs in subscription marbles`);
    if (values && !(symbol in values)) throw invalidArgument(`"${source}" has a "${symbol}", which has no value`);
    return [{ kind: 'N', at, value: values ? values[symbol]! : (symbol as T) }];
  });
}

/** When a subscription starts, and when it ends if it does. */
export interface Span {
  readonly from: number;
  readonly to?: number;
}

export function spanOf(marbles: string): Span {
  const marks = marksOf(marbles);
  if (!/^\^?!?$/.test(marks.map(({ symbol }) => symbol).join(''))) {
    throw invalidArgument(`"${marbles}" is not a subscription marble, which has at most a "^" and then a "!"`);
  }
  const timeOf = (wanted: string): number | undefined => marks.find(({ symbol }) => symbol === wanted)?.at;
  return { from: timeOf('^') ?? 0, to: timeOf('!') };
}
