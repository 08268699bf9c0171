import { filter, type Observable, Subscription } from 'rxjs';
import type { Handler } from '../../../client/api.js';
import type { HookTracker, RunningHook } from '../../../client/platform.js';
import { aborted } from '../../../core/abort.js';
import { type FunctionPath, ofType, type SentOptions, type ToPage, type ToWorker } from '../messages.js';

/** The worker's own page. */
export interface Page {
  readonly received$: Observable<ToWorker>;
  readonly post: (message: ToPage) => void;
}

type Context = Parameters<Handler<unknown>>[1];

interface OpenCall {
  readonly hook?: RunningHook;
  readonly settle: (succeeded: boolean, value?: string) => void;
}

const isContext = (value: unknown): value is Context => (value as Context | undefined)?.signal instanceof AbortSignal;

/**
 * Calls the functions of the client's options, which stay in the page. It is also the hook tracker: the page marks
 * each command with the call that it came from, and the command runs as if that hook had made it here.
 */
export class PageFunctions implements HookTracker {
  readonly #calls = new Map<number, OpenCall>();
  #lastId = 0;
  #current: RunningHook | undefined;

  constructor(private readonly page: Page) {
    page.received$
      .pipe(filter(ofType('returned')))
      .subscribe(({ id, succeeded, value }) => this.#calls.get(id)?.settle(succeeded, value));
  }

  /** The options as the app gave them, with a stand-in for each function. */
  restore({ data, functions }: SentOptions): Record<string, unknown> {
    const options = { ...data };
    for (const path of functions) {
      const [option, method] = path;
      const standIn = (...args: unknown[]): Promise<unknown> => this.#call(path, args);
      options[option] = method === undefined ? standIn : { ...(options[option] as object), [method]: standIn };
    }
    return options;
  }

  /** Runs `code` as part of the hook that is waiting for the call with this id. */
  withinCall<T>(id: number | undefined, code: () => T): T {
    const hook = id === undefined ? undefined : this.#calls.get(id)?.hook;
    return hook ? this.within(hook, code) : code();
  }

  within<T>(hook: RunningHook, code: () => T): T {
    const outer = this.#current;
    this.#current = hook;
    try {
      return code();
    } finally {
      this.#current = outer;
    }
  }

  current(): RunningHook | undefined {
    return this.#current;
  }

  began(): void {}
  ended(): void {}

  #call(path: FunctionPath, args: unknown[]): Promise<unknown> {
    const id = ++this.#lastId;
    const context = isContext(args[1]) ? args[1] : undefined;
    this.page.post({ type: 'call', id, path, args: context ? [args[0]] : args, attempt: context?.attempt });
    return new Promise((resolve, reject) => {
      const running = new Subscription(() => this.#calls.delete(id));
      const settle = (succeeded: boolean, value?: string): void => {
        running.unsubscribe();
        if (succeeded) resolve(value);
        else reject(new Error(`${path.join('.')} failed in the page`));
      };
      this.#calls.set(id, { hook: this.#current, settle });
      if (context) running.add(aborted(context.signal).subscribe(() => this.page.post({ type: 'abort', id })));
    });
  }
}
