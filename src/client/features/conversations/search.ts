import { hasPhrases, searchableWords } from '../../../core/words.js';

import type { Entry } from '../../api.js';
import type { Uses } from '../../core.js';
import { ENTRIES_PER_STEP } from '../../limits.js';
import type { Search } from './input.js';
import { entriesAt } from './queries.js';

type Deps = Uses<'runtime' | 'store' | 'nextTurn'>;

/** Reads the history backwards, a step at a time, until it has found enough. */
async function scan(deps: Deps, { phrases, limit }: Search, conversation: number | undefined): Promise<number[]> {
  const found: number[] = [];
  for (
    let before: number | undefined = Number.MAX_SAFE_INTEGER;
    before && found.length < limit;
    await deps.nextTurn()
  ) {
    const [{ entries }, now] = [deps.store.read(), deps.runtime.wallNow()];
    const positions: number[] = conversation
      ? entries.latest(conversation, before, ENTRIES_PER_STEP, now)
      : entries.preceding(before, ENTRIES_PER_STEP, now);
    const rows = entries.at(positions).filter(({ entry }) => hasPhrases(searchableWords(entry), phrases));
    found.push(...rows.map(({ position }) => position).reverse());
    before = positions.at(-1);
  }
  return found.slice(0, limit);
}

export async function search(deps: Deps, query: Search): Promise<readonly Entry[]> {
  const { store, runtime } = deps;
  const { phrases, key, limit } = query;
  const { conversations, words } = store.read();
  const conversation = key === undefined ? undefined : (conversations.numberOf(key) ?? 0);
  if (phrases.length === 0 || conversation === 0) return [];

  const positions = words.exists
    ? await store.write((tx) => tx.words.find(phrases, conversation, limit, runtime.wallNow()))
    : await scan(deps, query, conversation);
  const entries = entriesAt(store.read(), positions);
  return positions.flatMap((position) => entries.get(position) ?? []);
}
