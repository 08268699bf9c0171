import {
  concatMap,
  defer,
  identity,
  type MonoTypeOperatorFunction,
  type Observable,
  of,
  repeat,
  take,
  takeWhile,
  tap,
} from 'rxjs';
import { hasCode, SealstreamError } from '../../core/errors.js';
import type { RelayCall } from '../../transport/relay-server.js';
import { allEnded } from '../concurrency.js';

/** Something to get from the Relay, or from the app, before a post can be made. */
export type Prerequisite = (call: RelayCall) => Promise<unknown>;

/** The last round's prerequisites that failed for good, under their keys. */
export type Refusals = ReadonlyMap<string, SealstreamError>;

/** What is left of a round once its posts are encrypted and committed. With none of it, the next round starts at once. */
export interface Round {
  /** Names the oldest post that is owed, to tell whether the rounds get anywhere. */
  readonly head?: number;
  /** Posts, and records the Relay's answer. */
  readonly post?: () => Promise<void>;
  /** Each is keyed by the destination or the group that needs it. */
  readonly prerequisites?: ReadonlyMap<string, Prerequisite>;
  /** The next round starts when this emits. */
  readonly pause$?: Observable<unknown>;
}

/** Posts that must leave in order: a queue of jobs in the store, or a receipt or ephemeral messages in memory. */
export interface PostSource {
  isEmpty(): boolean;
  /** Plans the next request, encrypts what it can of it, and commits the ratchet steps. */
  prepare(refusals: Refusals): Promise<Round>;
}

/** How many rounds one post may take, for prerequisites and repairs, before that counts as a failure. */
const MAX_ROUNDS = 12;

/** Permanent errors: a retry would fail the same way. */
const PERMANENT = [
  'UNKNOWN_ACCOUNT',
  'UNKNOWN_DEVICE',
  'INVALID_PREKEYS',
  'IDENTITY_REJECTED',
  'DEVICE_REVOKED',
  'UNSUPPORTED',
  'UNKNOWN_GROUP',
  'NOT_A_MEMBER',
];

/**
 * The way out, for everything that is encrypted and posted. It runs rounds until the source is empty, and fails at the
 * first error. `inSlot` bounds how many sources hold ciphertext in memory, so nothing slow runs inside it but the post.
 *
 *     plan ─▶ encrypt ─▶ commit ─▶ post ─▶ settle ─▶ prerequisites ─▶ pause
 */
export function drain(
  source: PostSource,
  call: RelayCall,
  inSlot: MonoTypeOperatorFunction<Round> = identity,
): Observable<unknown> {
  return defer(() => {
    let refusals: Refusals = new Map();
    const round$ = defer(() => source.prepare(refusals)).pipe(
      tap(progressCheck()),
      concatMap(async (round) => (await round.post?.(), round)),
      inSlot,
      concatMap(async (round) => ((refusals = await runPrerequisites(round, call)), round)),
      concatMap(({ pause$ }) => pause$?.pipe(take(1)) ?? of(undefined)),
    );
    return defer(() => (source.isEmpty() ? of('empty') : round$)).pipe(
      repeat(),
      takeWhile((outcome) => outcome !== 'empty'),
    );
  });
}

function progressCheck(): (round: Round) => void {
  let last: { head?: number; rounds: number } = { rounds: 0 };
  return ({ head, pause$ }) => {
    last = { head, rounds: head === last.head && !pause$ ? last.rounds + 1 : 0 };
    if (last.rounds <= MAX_ROUNDS) return;
    throw new SealstreamError('INVALID_RESPONSE', "The Relay's answers keep contradicting each other", {
      retryable: true,
    });
  };
}

async function runPrerequisites({ prerequisites = new Map() }: Round, call: RelayCall): Promise<Refusals> {
  const refusals = new Map<string, SealstreamError>();
  const runs = [...prerequisites].map(([key, run]) =>
    run(call).catch((error: unknown) => {
      if (!hasCode(error, ...PERMANENT)) throw error;
      refusals.set(key, error);
    }),
  );
  await allEnded(runs);
  return refusals;
}

export const needs = (key: string, run: Prerequisite): Pick<Round, 'prerequisites'> => ({
  prerequisites: new Map([[key, run]]),
});
