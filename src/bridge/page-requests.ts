import { EMPTY, endWith, mergeMap, type Observable, switchMap, takeWhile } from 'rxjs';
import { type MemberName, MEMBERS, type ValueOf } from '../client/members.js';
import { SealstreamError } from '../core/errors.js';
import type { Codec } from '../wire/codec.js';
import type { RequestName } from './host-requests.js';
import { CREDIT_VALUES } from './limits.js';
import type { Session } from './page-session.js';
import { CODECS, type OnWire } from './values.js';

/** Replays the current session, which is undefined while there is none. It completes when no more will come. */
export type Sessions = Observable<Session | undefined>;

export function unreachable(): SealstreamError {
  const message = "The bridge's host does not answer. Check that it runs, and that it lists this page's origin";
  return new SealstreamError('BRIDGE_UNREACHABLE', message, { retryable: true });
}

export function decoded<T>(codec: Codec<T>, name: RequestName, value: unknown): T {
  if (codec.is(value)) return value;
  throw new SealstreamError('INVALID_RESPONSE', `The bridge's host gave an ill-formed answer to ${name}`);
}

/** What the host answers to a request for this member. */
export type AnswerTo<Name extends MemberName> = OnWire<ValueOf<Name>>;

export function answerTo<Name extends MemberName>(name: Name, value: unknown): AnswerTo<Name> {
  return decoded<unknown>(CODECS[MEMBERS[name].value], name, value) as AnswerTo<Name>;
}

/** Runs `use` anew in each session. It ends when that ends by itself, or when the sessions do. */
export function inEachSession<T>(
  sessions$: Sessions,
  use: (session: Session) => Observable<T>,
  between$: Observable<T> = EMPTY,
): Observable<T> {
  const ended = Symbol();
  return sessions$.pipe(
    endWith(ended),
    switchMap((session) => {
      if (typeof session === 'symbol') return [ended];
      return session ? use(session).pipe(endWith(ended)) : between$;
    }),
    takeWhile((value): value is T => value !== ended),
  );
}

/** The values of one of the host's streams. Credit goes back only once the subscriber has taken them. */
export function watchIn<Name extends MemberName>(
  session: Session,
  name: Name,
  args: readonly unknown[],
  report: (fault: SealstreamError) => void,
): Observable<AnswerTo<Name>> {
  return session.request(name, args).pipe(
    mergeMap(function* ({ id, value, missed }, index) {
      if (missed)
        report(new SealstreamError('BRIDGE_OVERFLOW', `This page fell behind, and missed ${missed} of ${name}`));
      yield answerTo(name, value);
      if ((index + 1) % CREDIT_VALUES === 0) session.tell({ type: 'credit', id });
    }),
  );
}
