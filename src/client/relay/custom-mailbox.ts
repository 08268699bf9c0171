import { EMPTY, Subject, throwError, type Unsubscribable } from 'rxjs';
import { SealstreamError } from '../../core/errors.js';
import { DEFERRED, type MailboxEngine, type MailboxEvent } from '../../mailbox/contract.js';
import type { SignalProtocolRelayServer } from '../../transport/relay-server.js';
import { type Codec, refusedField } from '../../wire/codec.js';
import { type DeviceAddress, type MailboxMessage, mailboxMessage, relayReceipt } from '../../wire/mailbox.js';
import { clientStopped } from '../activity.js';
import type { Inbox } from '../inbox/inbox.js';
import { oneAtATime } from '../queues.js';

/** A custom relay's subscription, in the shape of our own mailbox. Each envelope is a batch of one, and retrying is the relay's. */
export function customMailbox(
  relay: SignalProtocolRelayServer,
  { accountId, deviceId }: DeviceAddress,
  work: Inbox['work'],
): MailboxEngine {
  const events$ = new Subject<MailboxEvent>();
  const inTurn = oneAtATime();
  let subscription: Unsubscribable | undefined;
  let isWorking = false;

  const offered =
    <T>(codec: Codec<T>, task: (item: T) => unknown) =>
    (item: T): Promise<void> =>
      inTurn(async () => {
        if (!isWorking) throw clientStopped();
        if (!codec.is(item))
          throw new SealstreamError(
            'INVALID_RESPONSE',
            `What the relay offered is ill-formed at ${refusedField(codec, item)}`,
          );
        await task(item);
      });

  async function take(message: MailboxMessage): Promise<void> {
    work.onBatchStart?.();
    try {
      await work.prepareBatch([message]);
      const outcome = await work.onEnvelope(message);
      await work.commitBatch();
      if (outcome === DEFERRED)
        throw new SealstreamError('NO_CONSUMER', 'The message has not been handled yet. Offer it again later', {
          retryable: true,
        });
    } finally {
      work.onBatchEnd?.();
    }
  }

  return {
    events$,
    listen() {
      isWorking = true;
      if (subscription) return;
      const others = {
        onEphemeral: offered(mailboxMessage, (message) => work.onEphemeral(message)),
        onReceipt: offered(relayReceipt, (receipt) => work.onReceipt(receipt)),
      };
      subscription = relay.subscribe(offered(mailboxMessage, take), { accountId, deviceId, ...others });
      events$.next({ type: 'connection', state: 'connected' });
    },
    quiesce() {
      isWorking = false;
      return EMPTY;
    },
    disconnect() {
      isWorking = false;
      subscription?.unsubscribe();
      subscription = undefined;
      events$.next({ type: 'connection', state: 'stopped' });
    },
    pullOnce: () => throwError(() => new SealstreamError('UNSUPPORTED', 'A wake pull needs a client with a relayUrl')),
    requestPull: () => undefined,
    checkForSuspend: () => undefined,
  };
}
