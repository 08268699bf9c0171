import { EMPTY, NEVER, Subject, throwError, type Unsubscribable } from 'rxjs';
import { SealstreamError } from '../../core/errors.js';
import { DEFERRED, type MailboxEngine, type MailboxEvent } from '../../mailbox/contract.js';
import type { SignalProtocolRelayServer } from '../../transport/relay-server.js';
import { type Codec, refusedField } from '../../wire/codec.js';
import { type MailboxMessage, mailboxMessage, relayReceipt } from '../../wire/mailbox.js';
import { clientStopped } from '../activity.js';
import { inTurns } from '../concurrency.js';
import type { Uses } from '../core.js';
import type { MailboxWork } from '../inbox/inbox.js';

/** A custom relay's subscription, in the shape of our own mailbox. Each envelope is a batch of one, and retrying is the relay's. */
export function customMailbox(
  relay: SignalProtocolRelayServer,
  { self: { accountId, deviceId }, nextTurn, report }: Uses<'self' | 'nextTurn' | 'report'>,
  work: MailboxWork,
): MailboxEngine {
  const events$ = new Subject<MailboxEvent>();
  // Ephemeral messages take turns among themselves, so that a slow handler does not delay them.
  const [durableTurn, ephemeralTurn] = [inTurns(), inTurns()];
  let subscription: Unsubscribable | undefined;
  let isWorking = false;

  /** For failures that the inbox does not report itself. */
  function fault(error: unknown): never {
    report(error);
    throw error;
  }

  const offered =
    <T>(codec: Codec<T>, task: (item: T) => unknown, inTurn = durableTurn) =>
    (item: T): Promise<void> =>
      inTurn(async () => {
        // A relay may offer mail from inside `subscribe`, before `createClient` has resolved.
        await nextTurn();
        if (!isWorking) throw clientStopped();
        if (codec.is(item)) return void (await task(item));
        fault(
          new SealstreamError(
            'INVALID_RESPONSE',
            `What the relay offered is ill-formed at ${refusedField(codec, item)}`,
          ),
        );
      });

  async function take(message: MailboxMessage): Promise<void> {
    work.onBatchStart?.();
    try {
      await Promise.resolve(work.prepareBatch([message])).catch(fault);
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
        onEphemeral: offered(
          mailboxMessage,
          (message) => Promise.resolve(work.onEphemeral(message)).catch(fault),
          ephemeralTurn,
        ),
        onReceipt: offered(relayReceipt, (receipt) => Promise.resolve(work.onReceipt(receipt)).catch(fault)),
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
    waiting: () => [],
    queueFilled$: NEVER,
    requestPull: () => undefined,
    checkForSuspend: () => undefined,
  };
}
