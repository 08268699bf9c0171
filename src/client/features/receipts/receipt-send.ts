import { defer, type Observable, retry, throwError, timer } from 'rxjs';
import type { Bytes } from '../../../core/bytes.js';
import { asSealstreamError, hasCode, type SealstreamError, withDetails } from '../../../core/errors.js';
import { writePayload } from '../../../protocol/content.js';
import type { OwedReceipt } from '../../../store/owed-receipts.js';
import type { RelayCall } from '../../../transport/relay-server.js';
import type { DeviceAddress } from '../../../wire/mailbox.js';
import { clientStopped } from '../../activity.js';
import { RECEIPT_RETRIES, RECEIPT_RETRY_MS } from '../../limits.js';
import type { CallWatcher } from '../../outbox/dispatcher.js';
import type { Needs } from '../parts.js';

export interface ReceiptToSend {
  readonly to: DeviceAddress & { readonly account: string };
  readonly state: OwedReceipt['state'];
  readonly clientMessageIds: readonly string[];
  readonly at: number;
}

/** One try at a receipt send. */
export interface ReceiptAttempt {
  /** Never rejects. */
  readonly ended: Promise<unknown>;
  /** Keeps it from ever entering a relay call, and gives where it is now. */
  readonly stop: () => Stage;
}

type Stage = 'preparing' | 'in hook' | 'in relay call';

export interface ReceiptWatchers {
  /** Sees each try, and can refuse one by giving false. */
  readonly track?: (attempt: ReceiptAttempt) => boolean;
  /** A try has failed, and another will follow. */
  readonly onRetry?: (error: SealstreamError) => void;
}

export function payloadOf(from: string, { to, state, clientMessageIds, at }: ReceiptToSend): Bytes {
  if (state === 'synced') return writePayload({ kind: 'synced', from, clientMessageIds });
  return writePayload({ kind: 'receipt', from, state, clientMessageIds, at, sentBy: to.deviceId });
}

/** Sends one receipt, and posts the same bytes again if that fails. Emits once the Relay has it. */
export function sendReceipt(
  { self, config, runtime, hooks, outbox }: Needs<'self' | 'config' | 'runtime' | 'hooks' | 'outbox'>,
  receipt: ReceiptToSend,
  call: RelayCall,
  { track, onRetry }: ReceiptWatchers,
): Observable<unknown> {
  const { to, state, clientMessageIds } = receipt;
  const destination = { ...to, name: to.account, channel: 'durable' } as const;
  const posts = outbox.unstored(destination, [payloadOf(self.account, receipt)], call);
  // A queue whose hook marks a message waits for this receipt's hook too.
  const queue = hooks.calling()?.queue;
  let isApproved = false;
  let attempts = 0;

  function tryOnce(): Promise<unknown> {
    const attempt = ++attempts;
    const stopped = new AbortController();
    const cancelled = track ? stopped.signal : call.signal;
    let stage: Stage = 'preparing';

    async function approve(): Promise<void> {
      if (isApproved || state === 'synced') return;
      const [handler, value] = [config.hooks.onMessageEncrypted, { kind: state, to: to.account, clientMessageIds }];
      stage = 'in hook';
      await hooks.run({ name: 'onMessageEncrypted', handler, value, attempt, queue, cancelled });
      stage = 'preparing';
      isApproved = true;
    }
    const watcher: CallWatcher = {
      entering: () => (cancelled.throwIfAborted(), void (stage = 'in relay call')),
      left: () => void (stage = 'preparing'),
    };
    const posted = posts.send({ approve, watcher });
    const stop = (): Stage => (stopped.abort(clientStopped()), stage);
    if (track?.({ ended: posted.catch(() => undefined), stop }) === false) stop();
    return posted;
  }

  function waitAfter(thrown: unknown): Observable<unknown> {
    const error = asSealstreamError(thrown);
    if (!error.retryable || hasCode(thrown, 'CLIENT_STOPPED')) return throwError(() => error);
    onRetry?.(withDetails(error, { pending: true }));
    return timer(Math.max(RECEIPT_RETRY_MS, error.retryAfterMs ?? 0), runtime.scheduler);
  }

  return defer(tryOnce).pipe(retry({ count: RECEIPT_RETRIES, delay: waitAfter }));
}
