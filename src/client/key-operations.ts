import type { LocalDevice } from '../engine/engine.js';
import type { StoredSession } from '../protocol/key-storage.js';
import { SenderKeys } from '../protocol/sender-keys.js';
import { Sessions } from '../protocol/sessions.js';
import type { Tables } from '../store/tables.js';
import type { Tx } from './client-store.js';
import { locks } from './concurrency.js';
import type { Uses } from './core.js';

/** The only place where sessions and sender keys are touched. The crypto runs outside any transaction. */
export interface KeyOperation {
  /** For reading. They do not show what this operation writes. */
  readonly tables: Tables;
  readonly now: number;
  readonly sessions: Sessions;
  readonly senderKeys: SenderKeys;
  /** Adds to the commit that ends the operation. If `work` throws, nothing of the operation is kept. */
  readonly write: (work: (tx: Tx) => unknown) => void;
}

/**
 * Runs `task` alone on the keys of some accounts, so that no message key is used twice. It resolves when the ratchet
 * steps and the task's writes are on disk, in one transaction. The task must not wait for the network or the app.
 */
export type WithKeys = <T>(accountIds: Iterable<string>, task: (op: KeyOperation) => T | Promise<T>) => Promise<T>;

export function keyOperations(
  { engine, store, clock, runtime, events }: Uses<'engine' | 'store' | 'clock' | 'runtime' | 'events'>,
  local: LocalDevice,
): WithKeys {
  const locked = locks();
  const uncommitted = new Map<string, StoredSession>();

  /** Resolves when the next operation may start. */
  async function operate<T>(task: (op: KeyOperation) => T | Promise<T>): Promise<{ result: T; saved?: Promise<void> }> {
    const [tables, now] = [store.read(), clock.now()];
    const sessions = new Sessions(engine, local, tables.keys, now, uncommitted);
    const senderKeys = new SenderKeys(engine, local, tables.keys);
    const writes: ((tx: Tx) => unknown)[] = [];
    const result = await task({ tables, now, sessions, senderKeys, write: (work) => void writes.push(work) });
    const changesOnlySessions = writes.length === 0 && !senderKeys.hasChanges;
    if (changesOnlySessions && !sessions.hasChanges) return { result };

    const saved = store.write((tx) => {
      if (sessions.save()) tx.afterCommit(() => events.preKeyUsed$.next());
      senderKeys.save(tx.stamp);
      for (const work of writes) work(tx);
    });
    if (!changesOnlySessions) return saved.then(() => ({ result }));

    // A receipt's encryption need not hold up the next batch's decryption, which builds on its records in memory. If
    // this commit fails, its ciphertext never leaves, and the next one only skips a message key.
    const { records } = sessions;
    for (const [name, record] of records) uncommitted.set(name, record);
    const forget = (): void =>
      records.forEach(([name, record]) => uncommitted.get(name) === record && uncommitted.delete(name));
    return { result, saved: saved.finally(forget) };
  }

  return async (accountIds, task) => {
    const { result, saved } = await locked(accountIds, () => runtime.hold(operate(task)));
    await saved;
    return result;
  };
}
