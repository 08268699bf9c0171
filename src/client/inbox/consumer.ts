import { defer, Observable, Subject, type Subscriber } from 'rxjs';
import { SealstreamError } from '../../core/errors.js';
import type { DecryptedEnvelope, Handler } from '../api.js';
import type { Uses } from '../core.js';
import { check, is } from '../input.js';
import { HANDLER_GRACE_MS } from '../limits.js';
import { DECLINED, TAKE_AHEAD } from '../remote-handler.js';

interface Attached {
  readonly handler?: Handler<DecryptedEnvelope>;
  readonly subscriber: Subscriber<DecryptedEnvelope>;
  readonly left: AbortSignal;
  takesAhead?: boolean;
}

/** The one subscriber that takes messages, and the stream on which others watch them. */
export class Consumer {
  readonly attached$ = new Subject<void>();
  readonly #handled$ = new Subject<DecryptedEnvelope>();
  readonly messages$ = defer(() => {
    // The store answers in a later turn, so a consumer that subscribes right after this watcher is in time.
    this.deps.store
      .write(({ counts }) => counts.get('pending_messages'))
      .then((waiting) => waiting > 0 && !this.isPresent && this.noteWaiting(), this.deps.report);
    return this.#handled$;
  });
  #current: Attached | undefined;
  #hasWarned = false;

  constructor(private readonly deps: Uses<'store' | 'hooks' | 'report'>) {}

  get isPresent(): boolean {
    return this.#current !== undefined;
  }

  get takesAhead(): boolean {
    return !!this.#current?.takesAhead;
  }

  consume(handler?: Handler<DecryptedEnvelope>): Observable<DecryptedEnvelope> {
    return new Observable((subscriber) => {
      if (handler !== undefined) check('handler', handler, is.callable);
      if (this.#current) {
        throw new SealstreamError(
          'CONSUMER_EXISTS',
          'The client has a consumer already: an earlier consume(), onMessageDecrypted or the option `history`. To watch its messages, use messages$',
        );
      }
      subscriber.add(this.#handled$.subscribe({ complete: () => subscriber.complete() }));
      if (subscriber.closed) return;
      const leaving = new AbortController();
      this.#current = { handler, subscriber, left: leaving.signal };
      subscriber.add(() => {
        this.#current = undefined;
        leaving.abort(new SealstreamError('NO_CONSUMER', 'The consumer has unsubscribed'));
      });
      this.attached$.next();
    });
  }

  /** Hands a message over. False if there is nobody to take it, or they declined it, or left before they had taken it. */
  async take(message: DecryptedEnvelope, attempt: number): Promise<boolean> {
    const consumer = this.#current;
    if (!consumer) return false;
    const { handler, subscriber, left } = consumer;
    try {
      await this.deps.hooks.run({
        name: 'The message handler',
        handler,
        value: message,
        attempt,
        cancelled: left,
        graceMs: HANDLER_GRACE_MS,
        [TAKE_AHEAD]: (takesAhead) => (consumer.takesAhead = takesAhead),
      });
    } catch (error) {
      if (left.aborted || (error as Error).cause === DECLINED) return false;
      throw error;
    }
    subscriber.next(message);
    this.#handled$.next(message);
    return true;
  }

  /** An app that only watches would wait for ever, and wonder why. */
  noteWaiting(): void {
    if (this.#hasWarned || !this.#handled$.observed) return;
    this.#hasWarned = true;
    this.deps.report(
      new SealstreamError(
        'NO_CONSUMER',
        'Messages are waiting. messages$ only watches: subscribe to consume() to take them',
      ),
    );
  }

  complete(): void {
    this.#handled$.complete();
  }
}
