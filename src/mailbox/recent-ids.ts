/** A set that forgets its oldest id to make room for a new one. */
export interface RecentIds {
  has(id: string): boolean;
  add(ids: readonly string[]): void;
}

export function recentIds(capacity: number): RecentIds {
  const known = new Set<string>();
  const ring: string[] = [];
  let next = 0;

  return {
    has: (id) => known.has(id),
    add(ids) {
      for (const id of ids) {
        if (known.has(id)) continue;
        const oldest = ring[next];
        if (oldest !== undefined) known.delete(oldest);
        known.add(id);
        ring[next] = id;
        next = (next + 1) % capacity;
      }
    },
  };
}
