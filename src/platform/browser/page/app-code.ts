import { AsyncSubject, catchError, filter, map, mergeMap, type Observable, of, tap } from 'rxjs';
import type { WorkLog } from '../../../bridge/page-consumer.js';
import type { Client, Handler } from '../../../client/api.js';
import { cancellable } from '../../../client/hooks.js';
import { invoke, withMembers } from '../../../client/members.js';
import { runWork } from '../../../core/work.js';
import { type Call, ofType, type ToPage, type ToWorker } from '../messages.js';
import { callOption } from './sent-options.js';

/** Stands for a consumer's handler, which the bridge runs. The worker numbers its calls from 1. */
const CONSUMER = 0;

/**
 * Runs the app's hooks for the worker, and knows which one a command is called from: any command until the hook's
 * first `await`, and after that those on the `client` of its context. A page has no way to follow code further.
 */
export class AppCode {
  readonly log: WorkLog = { handledIds: new Set() };
  /** The id of the call that the current code is part of. */
  calling: number | undefined;
  readonly #client$ = new AsyncSubject<Client>();

  constructor(private readonly options: object) {}

  /** Hooks wait for this, and then for the task after `createClient` has resolved. */
  clientIsReady(client: Client): void {
    setTimeout(() => (this.#client$.next(client), this.#client$.complete()));
  }

  /** Runs each call of one worker, and gives its outcome. Unsubscribing aborts the hooks that are running. */
  answers(received$: Observable<ToPage>): Observable<ToWorker> {
    const aborts$ = received$.pipe(filter(ofType('abort')));
    return received$.pipe(
      filter(ofType('call')),
      mergeMap((call) => {
        const { id, args } = call;
        return this.#run(call, aborts$.pipe(filter((abort) => abort.id === id))).pipe(
          // The client uses no result but a text, and another may not survive cloning.
          map((value): ToWorker => ({
            type: 'returned',
            id,
            succeeded: true,
            value: typeof value === 'string' ? value : undefined,
          })),
          catchError((cause: unknown) => {
            if (call.path[0] !== 'logger')
              this.log.lastFailure = { messageId: (args[0] as { id?: string } | undefined)?.id, cause };
            return of<ToWorker>({ type: 'returned', id, succeeded: false });
          }),
        );
      }),
    );
  }

  asConsumer<T>(handler: Handler<T>): Handler<T> {
    return (value, context) =>
      this.#handle(CONSUMER, context.client, (client) => handler(value, { ...context, client }));
  }

  #run({ id, path, args, attempt }: Call, aborted$: Observable<unknown>): Observable<unknown> {
    if (path[0] !== 'hooks') return runWork(() => callOption(this.options, path, args));
    const controller = new AbortController();
    const { signal } = controller;
    const aborting = aborted$.subscribe(() => controller.abort());
    const run = (client: Client): unknown =>
      callOption(this.options, path, attempt === undefined ? args : [...args, { client, signal, attempt }]);
    return this.#client$.pipe(
      mergeMap((client) => runWork(() => cancellable(this.#handle(id, client, run), signal))),
      tap({ unsubscribe: () => controller.abort(), finalize: () => aborting.unsubscribe() }),
    );
  }

  /** Runs a handler as part of call `id`, with a client whose commands are part of it too. */
  #handle(id: number, client: Client, run: (client: Client) => unknown): unknown {
    const { account, deviceId } = client;
    const own = {
      account,
      deviceId,
      consume: client.consume.bind(client),
      close: () => this.#within(id, () => client.close()),
    };
    return this.#within(id, () =>
      run(withMembers(own, (name, args) => this.#within(id, () => invoke(client, name, args)))),
    );
  }

  #within<T>(id: number, code: () => T): T {
    const outer = this.calling;
    this.calling = id;
    try {
      return code();
    } finally {
      this.calling = outer;
    }
  }
}
