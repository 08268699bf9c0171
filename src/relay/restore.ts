import type { Context } from './context.js';

/**
 * A backup holds one-time prekeys that have since been spent, and nobody can read a message made with one. So a copy of
 * the database starts without any: senders use the signed prekey until each device has uploaded more.
 */
export async function dropKeysIfRestored({ storage, settings }: Context, copyId: string): Promise<void> {
  const wasRestored = await storage.write(async (tx) => {
    await tx.lock('SELECT id FROM relay');
    const isCopy = (await tx.all('SELECT id FROM relay WHERE copy_id <> ?', copyId)).length > 0;
    if (isCopy) await tx.all('DELETE FROM one_time_keys');
    await tx.all('UPDATE relay SET copy_id = ?', copyId);
    return isCopy;
  });
  if (wasRestored) settings.logger.warn({}, 'The database was restored or moved, so its one-time prekeys were dropped');
}
