import { execute } from '../../src/testing/run.js';
import { bareCast, cast } from './cast.js';
import { breachesOf } from './checkers.js';
import { simulateClients } from './full-stack.js';
import { simulateHistories } from './history-level.js';
import type { History } from './history.js';
import { simulateMailboxes } from './mailbox-level.js';
import type { Bug } from './planted-bugs.js';

export const LEVELS = ['mailbox', 'full', 'history'] as const;
export type Level = (typeof LEVELS)[number];

/** Runs one seed, and gives what happened and every invariant that it broke. */
export async function simulate(level: Level, seed: number, bug: Bug = {}) {
  const [enrolled, play]: any[] =
    level === 'mailbox'
      ? [await bareCast(), simulateMailboxes]
      : [await cast(), level === 'full' ? simulateClients : simulateHistories];
  const history = await execute({ seed }, (run) =>
    run.drive<History>(() => play(run, bug, enrolled), 'The simulation'),
  );
  return { history, breaches: breachesOf(history) };
}
