import type { Reader, Transaction } from '../storage/port.js';
import type { Body, Message } from '../storage/tables.js';

type Holder = Pick<Message, 'bodyId'>;

const bodyIdsOf = (holders: readonly Holder[]): string[] => [
  ...new Set(holders.map(({ bodyId }) => bodyId).filter((id) => id !== null)),
];

export async function readBodies(sql: Reader, holders: readonly Holder[]): Promise<Map<string | null, string>> {
  const ids = bodyIdsOf(holders);
  const rows = ids.length > 0 ? await sql.all<Body>('SELECT id, content FROM bodies WHERE id = ANY(?)', ids) : [];
  return new Map(rows.map(({ id, content }) => [id, content]));
}

/** Two nodes that remove the last two holders at once both leave the body. The sweeper gets it when it expires. */
export async function dropUnusedBodies(tx: Transaction, removed: readonly Holder[]): Promise<void> {
  const ids = bodyIdsOf(removed);
  if (ids.length === 0) return;
  await tx.all(
    'DELETE FROM bodies WHERE id = ANY(?) AND NOT EXISTS (SELECT 1 FROM messages WHERE body_id = bodies.id)',
    ids,
  );
}
