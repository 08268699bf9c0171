import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Observable, Subject } from 'rxjs';
import type { Runtime } from '../core/runtime.js';
import { rollBack, type Sql } from './sql.js';

/** Registers what to do once an operation is on disk. */
export type AfterCommit = (effect: () => void) => void;

interface Operation {
  readonly work: (afterCommit: AfterCommit) => unknown;
  readonly resolve: (result: unknown) => void;
  readonly reject: (error: unknown) => void;
}

export interface Transactions {
  /** Runs `work` alone and all-or-nothing, and resolves once it is on disk. It must not wait for app code or the network. */
  run<T>(work: (afterCommit: AfterCommit) => T | Promise<T>): Promise<T>;
  readonly committed$: Observable<void>;
}

const OPERATIONS_PER_COMMIT = 128;

/** Operations run one at a time. Those that queue up together, or while a transaction is open, share its commit. */
export function transactions(sql: Sql, runtime: Runtime): Transactions {
  const queue: Operation[] = [];
  const committed$ = new Subject<void>();

  /** Gives what to do if the transaction commits. A savepoint keeps one operation's failure from the others. */
  async function attempt({ work, resolve, reject }: Operation): Promise<(() => void)[]> {
    const effects: (() => void)[] = [];
    sql.run('SAVEPOINT operation');
    try {
      const result = await work((effect) => effects.push(effect));
      sql.run('RELEASE operation');
      return [...effects, () => resolve(result)];
    } catch (error) {
      reject(error);
      sql.run('ROLLBACK TO operation');
      sql.run('RELEASE operation');
      return [];
    }
  }

  async function commitNext(): Promise<void> {
    const effects: (() => void)[][] = [];
    let taken = 0;
    try {
      sql.run('BEGIN');
      while (taken < Math.min(queue.length, OPERATIONS_PER_COMMIT))
        effects.push(await attempt(queue[taken++] as Operation));
      sql.run('COMMIT');
    } catch (error) {
      rollBack(sql);
      return queue.splice(0, Math.max(taken, 1)).forEach(({ reject }) => reject(error));
    }
    effects.flat().forEach((effect) => effect());
    committed$.next();
    queue.splice(0, taken);
  }

  let draining = false;

  async function drain(): Promise<void> {
    draining = true;
    while (queue.length > 0) {
      await nextTurn();
      await commitNext();
    }
    draining = false;
  }

  return {
    committed$,
    run: <T>(work: Operation['work']) =>
      new Promise<T>((resolve, reject) => {
        queue.push({ work, resolve: resolve as Operation['resolve'], reject });
        if (!draining) void runtime.hold(drain());
      }),
  };
}
