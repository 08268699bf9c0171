import { createHmac } from 'node:crypto';
import { catchError, defer, map, type Observable, of, retry, timeout, timer } from 'rxjs';
import { fromFetch } from 'rxjs/fetch';
import { SECOND_MS } from '../../core/durations.js';
import type { DeviceAddress } from '../../wire/mailbox.js';
import type { Context } from '../context.js';
import type { WakeWebhook } from '../settings.js';
import { reasonOf } from '../storage/failures.js';

const DEADLINE_MS = 5 * SECOND_MS;
const RETRIES = 2;
const RETRY_WAIT_MS = 2 * SECOND_MS;

async function checkStatus(response: Response): Promise<void> {
  await response.body?.cancel();
  if (!response.ok) throw new Error(`Status ${response.status}`);
}

/** Tells the backend that a device has mail, and nothing of the mail. Emits whether it was heard; never errors. */
export function callWebhook(
  context: Context,
  { url, secret }: WakeWebhook,
  device: DeviceAddress,
): Observable<boolean> {
  const { runtime, settings } = context;
  return defer(() => {
    const { accountId, deviceId } = device;
    const body = JSON.stringify({ type: 'wake', accountId, deviceId, at: runtime.wallNow() });
    const signature = `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;
    const headers = { 'content-type': 'application/json', 'sealstream-signature': signature };
    return fromFetch(url, { method: 'POST', headers, body, redirect: 'error', selector: checkStatus });
  }).pipe(
    timeout({ first: DEADLINE_MS, scheduler: runtime.scheduler }),
    retry({ count: RETRIES, delay: () => timer(RETRY_WAIT_MS, runtime.scheduler) }),
    map(() => true),
    catchError((error: unknown) => {
      settings.logger.warn({ reason: reasonOf(error) }, 'The wake webhook failed');
      return of(false);
    }),
  );
}
