import { type Observable, Subject } from 'rxjs';
import { rollBack, type Sql } from './sql.js';

/** Registers what to do once a write is on disk. */
export type AfterCommit = (effect: () => void) => void;

interface Write {
  readonly work: (afterCommit: AfterCommit) => unknown;
  readonly resolve: (result: unknown) => void;
  readonly reject: (error: unknown) => void;
}

export interface Transactions {
  /** Runs `work`, which must not be async, in a later turn and all-or-nothing. Resolves once it is on disk. */
  readonly write: <T>(work: (afterCommit: AfterCommit) => T) => Promise<T>;
  readonly committed$: Observable<void>;
}

const WRITES_PER_COMMIT = 128;

/**
 * Writes run in call order, and those that wait together share a commit. A transaction begins and ends within one
 * synchronous call, so code outside a write can only ever read what is committed.
 */
export function transactions(sql: Sql, nextTurn: () => Promise<void>): Transactions {
  const waiting: Write[] = [];
  const committed$ = new Subject<void>();

  /** Gives what to do if the transaction commits. */
  function perform({ work, resolve }: Write): (() => void)[] {
    const effects: (() => void)[] = [];
    const result = work((effect) => void effects.push(effect));
    effects.push(() => resolve(result));
    return effects;
  }

  /** A savepoint keeps one write's failure from the others. It copies each page that is changed, so a lone write has none. */
  function attempt(write: Write): (() => void)[] {
    sql.run('SAVEPOINT write');
    try {
      const effects = perform(write);
      sql.run('RELEASE write');
      return effects;
    } catch (error) {
      write.reject(error);
      sql.run('ROLLBACK TO write');
      sql.run('RELEASE write');
      return [];
    }
  }

  function commit(): void {
    const writes = waiting.splice(0, WRITES_PER_COMMIT);
    if (waiting.length > 0) void nextTurn().then(commit);
    let effects: (() => void)[];
    try {
      sql.run('BEGIN');
      effects = writes.flatMap(writes.length === 1 ? perform : attempt);
      sql.run('COMMIT');
    } catch (error) {
      rollBack(sql);
      return writes.forEach(({ reject }) => reject(error));
    }
    effects.forEach((effect) => effect());
    committed$.next();
  }

  return {
    committed$,
    write: <T>(work: Write['work']) =>
      new Promise<T>((resolve, reject) => {
        if (waiting.push({ work, resolve: resolve as Write['resolve'], reject }) === 1) void nextTurn().then(commit);
      }),
  };
}
