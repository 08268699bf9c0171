import { timer } from 'rxjs';
import { firstUnlessAborted } from '../../core/abort.js';
import { asSealstreamError, hasCode, withDetails } from '../../core/errors.js';
import type { DeviceAddress } from '../../wire/mailbox.js';
import { clientStopped } from '../activity.js';
import { type ReceiptContent, writePayload } from '../content/payload.js';
import { callingHook, runHook } from '../hooks.js';
import { RECEIPT_BATCH_SIZE, RECEIPT_RETRIES, RECEIPT_RETRY_MS } from '../limits.js';
import type { CallWatcher } from '../outbox/dispatcher.js';
import type { Postal } from '../outbox/postal.js';
import { unstoredPosts } from '../outbox/unstored.js';
import { gather } from '../queues.js';

export interface ReceiptToSend {
  readonly to: DeviceAddress & { readonly account: string };
  readonly state: ReceiptContent['state'];
  readonly clientMessageIds: readonly string[];
}

/** One try at a receipt send. */
export interface ReceiptAttempt {
  /** Never rejects. */
  readonly ended: Promise<unknown>;
  /** Keeps it from ever entering a relay call. Gives whether it is inside one now. */
  readonly stop: (reason: unknown) => boolean;
}

/**
 * A full receipt means a backlog, whose next batch may be decrypted already on a copy of this very session. If that
 * batch is about to start, it gets to the store first, so that its head start holds.
 */
async function behindNextBatch({ transact, runtime }: Postal): Promise<void> {
  await transact(() => undefined);
  await gather(runtime);
}

/**
 * Sends one receipt, and repeats its post if that fails. The promise tells how the first try went: an
 * error that is `pending` has retries to come. `track` sees each try, and can refuse one by giving false.
 */
export function sendReceipt(
  postal: Postal,
  { to, state, clientMessageIds }: ReceiptToSend,
  track?: (attempt: ReceiptAttempt) => boolean,
): Promise<void> {
  const { config, runtime, self } = postal;
  const call = postal.call();
  const payload = writePayload({
    kind: 'receipt',
    from: self.account,
    state,
    clientMessageIds,
    at: Math.floor(runtime.wallNow()),
  });
  const post = unstoredPosts(postal, { ...to, name: to.account, channel: 'durable' }, [payload], call);
  // A lane whose hook marks a message waits for this receipt's hook too.
  const lane = callingHook(postal)?.lane;
  const isInBacklog = !!postal.offload && state === 'delivered' && clientMessageIds.length === RECEIPT_BATCH_SIZE;
  let isAnnounced = false;

  function tryOnce(attempt: number): Promise<unknown> {
    const stopped = new AbortController();
    const cancelled = track ? stopped.signal : call.signal;
    let isInRelayCall = false;
    async function announce(): Promise<void> {
      const handler = config.hooks.onMessageEncrypted;
      const value = { kind: state, to: to.account, clientMessageIds };
      if (handler && !isAnnounced)
        await runHook(postal, { name: 'onMessageEncrypted', handler, value, attempt, lane, cancelled });
      isAnnounced = true;
    }
    const watcher: CallWatcher = {
      entering() {
        cancelled.throwIfAborted();
        isInRelayCall = true;
      },
      left: () => void (isInRelayCall = false),
    };
    const begin = (): Promise<unknown> => post({ announce, watcher });
    const posted = isInBacklog && attempt === 1 ? behindNextBatch(postal).then(begin) : begin();
    const stop = (reason: unknown): boolean => (stopped.abort(reason), isInRelayCall);
    if (track?.({ ended: posted.catch(() => undefined), stop }) === false) stop(clientStopped());
    return posted;
  }

  async function send(attempt: number): Promise<void> {
    try {
      await tryOnce(attempt);
    } catch (thrown) {
      // The device that sent the message is gone, so nobody waits for the receipt.
      if (hasCode(thrown, 'UNKNOWN_DEVICE')) return;
      const error = asSealstreamError(thrown);
      if (!error.retryable || hasCode(thrown, 'CLIENT_STOPPED') || attempt > RECEIPT_RETRIES) throw error;
      const wait$ = timer(Math.max(RECEIPT_RETRY_MS, error.retryAfterMs ?? 0), runtime.scheduler);
      firstUnlessAborted(wait$, call.signal)
        .then(() => send(attempt + 1))
        .catch(reportIfFinal(postal));
      throw withDetails(error, { pending: true });
    }
  }

  return send(1);
}

export function reportIfFinal({ report }: Postal): (error: unknown) => void {
  return (error) => void (asSealstreamError(error).pending || report(error));
}
