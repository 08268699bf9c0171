import type { Fact, PullWaitKind } from './facts.js';

/** A wait is a record whose timer runs for as long as the state holds it. Once it is `due`, a head pull is owed. */
export type Wait = { readonly step: number; readonly retryAfterMs?: number } | 'due' | undefined;

export function isRunning(wait: Wait): wait is Exclude<Wait, 'due' | undefined> {
  return typeof wait === 'object';
}

export function startsHeadPull(fact: Fact): boolean {
  return fact.type === 'pullStarted' && fact.cursor === undefined;
}

export function changesMode(fact: Fact): boolean {
  return fact.type === 'listened' || fact.type === 'quiesced';
}

/** What all waits have in common: they fall due, and one head pull pays all that are. */
export function advance(kind: PullWaitKind, wait: Wait, fact: Fact): Wait {
  if (fact.type === 'waitElapsed' && fact.kind === kind && isRunning(wait)) return 'due';
  if (changesMode(fact) || (wait === 'due' && startsHeadPull(fact))) return undefined;
  return wait;
}
