import { endWith, map, NEVER, type Observable, switchMap, takeUntil, takeWhile, tap } from 'rxjs';
import { type Member, type MemberName, MEMBERS } from '../client/members.js';
import { failOnAbort } from '../core/abort.js';
import { SealstreamError } from '../core/errors.js';
import type { Answered } from './frames.js';
import { silence } from './link.js';
import { type AnswerTo, answerTo, type Sessions, unreachable } from './page-requests.js';
import type { Session } from './page-session.js';

export interface CallRules {
  /** Whether a repeatable command that was under way is sent again in the next session. By default none is. */
  readonly repeats?: boolean;
  /** The error of a command that has waited too long for a session. */
  readonly noHost?: () => SealstreamError;
  /** The run of a hook that the current code was called from. */
  readonly callingHook?: () => number | undefined;
}

type Call = <Name extends MemberName>(name: Name, args: readonly unknown[]) => Promise<AnswerTo<Name>>;
type Options = { readonly signal?: unknown; readonly ephemeral?: unknown } | undefined;
type Reply = Answered & { readonly askForMore: () => void };

const CHUNKS_AHEAD = 4;

const interrupted = (name: MemberName): SealstreamError =>
  new SealstreamError('BRIDGE_INTERRUPTED', `The bridge broke during ${name}, which may have taken effect`);

function isRepeatable(name: MemberName, args: readonly unknown[]): boolean {
  const { repeatable }: Member = MEMBERS[name];
  // An ephemeral send is not stored, so its id does not keep a second copy from leaving.
  return !!repeatable && !args.some((arg) => (arg as Options)?.ephemeral);
}

/** A command's result: its one value, or a stream of the values that follow. */
function resultOf(replies$: Observable<Reply>): Promise<unknown> {
  return new Promise((resolve, reject) => {
    let chunks: ReadableStreamDefaultController<unknown> | undefined;
    let arrived: (() => void) | undefined;
    // The stream does not pull again until the chunk is there, so the host has one credit at most.
    const streamOf = (askForMore: () => void): ReadableStream<unknown> =>
      new ReadableStream(
        {
          start: (controller) => void (chunks = controller),
          pull: () => new Promise<void>((done) => ((arrived = done), askForMore())),
          cancel: () => replies.unsubscribe(),
        },
        { highWaterMark: CHUNKS_AHEAD },
      );
    const replies = replies$.subscribe({
      next({ value, isStream, askForMore }) {
        if (!chunks) return resolve(isStream ? streamOf(askForMore) : value);
        chunks.enqueue(value);
        arrived?.();
      },
      error: (error: Error) => (chunks ? chunks.error(error) : reject(error)),
      complete: () => (chunks ? chunks.close() : resolve(undefined)),
    });
  });
}

/**
 * Makes the function that sends a command. Each command subscribes to the sessions once, when it is called, so those
 * that wait and those that are repeated enter a new session in call order.
 */
export function caller(sessions$: Sessions, { repeats, noHost = unreachable, callingHook }: CallRules): Call {
  // Counted in beats, so that a page that was frozen does not give up the moment that it resumes.
  const outOfPatience$ = silence(NEVER).pipe(
    map((): never => {
      throw noHost();
    }),
  );

  return async (name, args) => {
    const hook = callingHook?.();
    const index = args.findIndex((arg) => (arg as Options)?.signal instanceof AbortSignal);
    const signal = (args[index] as { signal: AbortSignal } | undefined)?.signal;
    const plain = args.map((arg, at) => (at === index ? { ...(arg as object), signal: undefined } : arg));
    let stage: 'waiting' | 'sent' | 'answered' = 'waiting';

    const sendIn = (session: Session): Observable<Reply | 'done'> => {
      stage = 'sent';
      return session.request(name, plain, { hook, signalIn: signal && index }).pipe(
        tap(() => (stage = 'answered')),
        map((next) => ({ ...next, askForMore: () => session.tell({ type: 'credit', id: next.id }) })),
        endWith('done' as const),
      );
    };
    const replies$ = sessions$.pipe(
      endWith('closed' as const),
      switchMap((session) => {
        const mayGoOn = session !== 'closed' && stage === 'sent' && repeats && isRepeatable(name, args);
        if (stage !== 'waiting' && !mayGoOn) throw interrupted(name);
        if (session === 'closed') throw new SealstreamError('CLIENT_CLOSED', 'The bridge is closed');
        return session ? sendIn(session) : outOfPatience$;
      }),
      takeWhile((reply) => reply !== 'done'),
      takeUntil(signal ? failOnAbort(signal) : NEVER),
    );
    return answerTo(name, await resultOf(replies$));
  };
}
