import {
  EMPTY,
  expand,
  lastValueFrom,
  merge,
  NEVER,
  onErrorResumeNextWith,
  Subscription,
  takeUntil,
  timer,
} from 'rxjs';
import { aborted, failOnAbort } from '../core/abort.js';
import { asSealstreamError, hasCode, SealstreamError, withDetails } from '../core/errors.js';
import type { MailboxEngine } from '../mailbox/contract.js';
import { reconnectWaitMs } from '../mailbox/waits.js';
import { requireFeature } from '../transport/features.js';
import type { RelayCall } from '../transport/relay-server.js';
import { shared, waitAtMost } from './concurrency.js';
import type { Uses } from './core.js';
import type { Features } from './features/index.js';
import type { Lifecycle } from './lifecycle.js';
import { COURTESY_WAIT_MS } from './limits.js';

export const accountDeleted = (): SealstreamError =>
  new SealstreamError('ACCOUNT_DELETED', 'deleteAccount() was called on this store, and the account is gone');

/**
 * Deletes the account, in steps that may each be repeated. The store says how far that has come.
 *
 *     last mail ─▶ begun ─▶ last posts ─▶ leave the groups ─▶ the Relay deletes ─▶ accepted ─▶ close and erase
 */
export class Deletion {
  #stage: 'begun' | 'accepted' | undefined;
  #failures = 0;
  #erased: Promise<void> | undefined;
  #retry = Subscription.EMPTY;
  readonly #attempt = shared((call: RelayCall) => this.#run(call));

  constructor(
    private readonly deps: Uses<'runtime' | 'store' | 'relay' | 'call' | 'hooks'>,
    private readonly features: Pick<Features, 'outbox' | 'admitted' | 'leaveGroups'>,
    private readonly lifecycle: Lifecycle,
    private readonly mailbox: MailboxEngine,
    private readonly eraseStore: () => Promise<void>,
  ) {
    this.#stage = deps.store.read().settings.get('deletion');
  }

  get stage(): 'begun' | 'accepted' | undefined {
    return this.#stage;
  }

  /** After a failure it tries again by itself, until the client is stopped. */
  async start(): Promise<void> {
    const { runtime } = this.deps;
    const call = this.deps.call();
    try {
      await this.#attempt(call);
    } catch (error) {
      if (!this.#stage) throw error;
      this.#retry.unsubscribe();
      if (this.#stage === 'begun') {
        this.#retry = timer(reconnectWaitMs(++this.#failures, runtime.random), runtime.scheduler)
          .pipe(takeUntil(aborted(call.signal)))
          .subscribe(() => void this.start().catch(() => undefined));
      }
      throw withDetails(asSealstreamError(error), { pending: true });
    }
  }

  /** The last step of any `close()`, which it does not fail. */
  async finish(): Promise<void> {
    if (this.#stage === 'accepted') await (this.#erased = this.eraseStore()).catch(() => undefined);
  }

  async #run(call: RelayCall): Promise<void> {
    const { runtime, relay } = this.deps;
    const { features, lifecycle } = this;
    lifecycle.allowSending();
    if (!this.#stage) {
      // What cannot be finished must not begin. A removed device could not tell later whether it had succeeded.
      await requireFeature(relay.deleteAccount ? relay : {}, 'account-deletion', call);
      await relay.keys.status(call);
      await this.#takeInMail(call);
      await this.#reach('begun');
    }
    await features.admitted();
    await waitAtMost(COURTESY_WAIT_MS, runtime.scheduler, features.outbox.allTried());
    await features.leaveGroups(call);
    await lifecycle.unsubscribe();
    await relay.deleteAccount?.(call).catch((error: unknown) => {
      // The answer to an earlier try was lost.
      if (!hasCode(error, 'DEVICE_REVOKED')) throw error;
    });
    await this.#reach('accepted');
    await lifecycle.close();
    await this.#erased;
  }

  /** An invitation that waits is a group to leave. */
  async #takeInMail({ signal }: RelayCall): Promise<void> {
    const { runtime, hooks } = this.deps;
    // The pull would wait for the hook, which shows that mail is flowing anyway.
    if (hooks.calling()) return;
    this.lifecycle.resume();
    const pages$ = this.mailbox.pullOnce(undefined, NEVER).pipe(
      expand(({ cursor, retainedWork }) => (retainedWork ? this.mailbox.pullOnce(cursor, NEVER) : EMPTY)),
      onErrorResumeNextWith(),
      takeUntil(merge(timer(COURTESY_WAIT_MS, runtime.scheduler), failOnAbort(signal))),
    );
    await lastValueFrom(pages$, { defaultValue: undefined });
  }

  async #reach(stage: 'begun' | 'accepted'): Promise<void> {
    await this.deps.store.write(({ settings }) => settings.set('deletion', stage));
    this.#stage = stage;
  }
}
