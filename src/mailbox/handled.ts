import type { MailboxDeps, Source } from './deps.js';
import { inChunks, type Item } from './items.js';

/** Whether the item's work has succeeded before, so that it only needs acknowledging again. */
export function isHandled({ handledIds, lostAckIds }: MailboxDeps, { kind, id, handled }: Item): boolean {
  return (
    handled === true || handledIds.socket[kind].has(id) || handledIds.pull[kind].has(id) || lostAckIds[kind].has(id)
  );
}

/**
 * Remembers successful work. New ids push old ones out, and a copy can wait in the queue behind any number of pages.
 * So each copy that is still held gets a mark of its own before its id can be forgotten.
 */
export function rememberHandled(
  { handledIds, queues }: MailboxDeps,
  source: Source,
  kind: Item['kind'],
  ids: readonly string[],
): void {
  if (ids.length === 0) return;
  const recent = handledIds[source][kind];
  const { waiting, running } = queues.durable();
  const mark = (item: Item): void => {
    if (item.kind === kind && recent.has(item.id)) item.handled = true;
  };
  // In chunks, since a very long list would push out its own first ids.
  for (const chunk of inChunks(ids)) {
    waiting.forEach(mark);
    running.forEach(mark);
    recent.add(chunk);
  }
}
