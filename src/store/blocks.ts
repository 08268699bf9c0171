import { type BlockEntry, keyOfTarget } from '../protocol/blocks.js';
import { parseJson } from '../wire/codec.js';
import type { Sql } from './sql.js';

type Times = Omit<BlockEntry, 'target'>;

const TIMES = 'blocked_at AS blockedAt, unblocked_at AS unblockedAt';

export const isInForce = ({ blockedAt, unblockedAt }: Times): boolean => blockedAt >= unblockedAt;

/** The block list, by conversation key. An entry stays when it is unblocked, so that an older copy cannot undo that. */
export class BlockTable {
  constructor(private readonly sql: Sql) {}

  get(key: string): Times | undefined {
    return this.sql.get<Times>(`SELECT ${TIMES} FROM blocks WHERE key = ?`, key);
  }

  has(key: string): boolean {
    const times = this.get(key);
    return !!times && isInForce(times);
  }

  /** Oldest block first. */
  all(): BlockEntry[] {
    return this.sql
      .all<Times & { target: string }>(`SELECT ${TIMES}, target FROM blocks ORDER BY blocked_at, key`)
      .map((row) => ({ ...row, target: parseJson(row.target) as BlockEntry['target'] }))
      .filter(({ target }) => target);
  }

  /** Gives whether the entry had anything new. */
  merge({ target, blockedAt, unblockedAt }: BlockEntry): boolean {
    const key = keyOfTarget(target);
    const known = this.get(key) ?? { blockedAt: -1, unblockedAt: -1 };
    if (known.blockedAt >= blockedAt && known.unblockedAt >= unblockedAt) return false;
    const times = [Math.max(known.blockedAt, blockedAt), Math.max(known.unblockedAt, unblockedAt)];
    const named = typeof target === 'string' ? target : { groupId: target.groupId };
    this.sql.run('REPLACE INTO blocks VALUES (?, ?, ?, ?)', key, ...times, JSON.stringify(named));
    return true;
  }

  /** Of the accounts that were ever blocked. No block lowers `version`, and each changes it or `checksum`. */
  summary(): { version: number; checksum: number } {
    const query = `SELECT coalesce(max(blocked_at), 0) + count(*) AS version, total(blocked_at % 1000000000) AS checksum
      FROM blocks WHERE blocked_at > 0 AND key NOT GLOB 'group:*'`;
    return this.sql.get<{ version: number; checksum: number }>(query) ?? { version: 0, checksum: 0 };
  }
}
