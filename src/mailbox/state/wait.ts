import type { Fact, PullWaitKind } from './facts.js';

/** A wait is a record whose timer runs for as long as the state holds it. Once it is `due`, a head pull must follow. */
export type Wait = { readonly step: number; readonly retryAfterMs?: number } | 'due' | undefined;

export function isRunning(wait: Wait): wait is Exclude<Wait, 'due' | undefined> {
  return typeof wait === 'object';
}

export function startsHeadPull(fact: Fact): boolean {
  return fact.type === 'pullStarted' && fact.cursor === undefined;
}

export function startsOrStops(fact: Fact): boolean {
  return fact.type === 'listened' || fact.type === 'quiesced';
}

/** What all waits have in common: they come due, and one head pull serves all that are due. */
export function advance(kind: PullWaitKind, wait: Wait, fact: Fact): Wait {
  if (fact.type === 'waitElapsed' && fact.kind === kind && isRunning(wait)) return 'due';
  if (startsOrStops(fact) || (wait === 'due' && startsHeadPull(fact))) return undefined;
  return wait;
}
