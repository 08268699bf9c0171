/** A set that forgets its oldest id to make room for a new one. */
export interface RecentIds {
  has(id: string): boolean;
  add(ids: readonly string[]): void;
}

/** The Relay's ids rise, so an id above all others is new with no look-up. Ids are indexed only when one is needed. */
export function recentIds(capacity: number): RecentIds {
  const indexed = new Set<string>();
  const ring: string[] = [];
  let next = 0;
  let unindexed: string[] = [];
  let highest = '';

  function index(id: string): void {
    const oldest = ring[next];
    if (oldest !== undefined) indexed.delete(oldest);
    indexed.add(id);
    ring[next] = id;
    next = (next + 1) % capacity;
  }

  function has(id: string): boolean {
    if (id > highest) return false;
    if (unindexed.length > 0) unindexed.splice(0).forEach(index);
    return indexed.has(id);
  }

  return {
    has,
    add(ids) {
      for (const id of ids) {
        if (has(id)) continue;
        if (id > highest) highest = id;
        unindexed.push(id);
      }
      if (unindexed.length > 2 * capacity) unindexed = unindexed.slice(-capacity);
    },
  };
}
