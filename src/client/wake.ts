import { NEVER } from 'rxjs';
import { aborted, firstUnlessAborted } from '../core/abort.js';
import { invalidArgument, SealstreamError } from '../core/errors.js';
import { warnOfUnknownOptions } from '../core/warnings.js';
import type { MailboxEngine } from '../mailbox/contract.js';
import { clientStopped } from './activity.js';
import type { Client } from './api.js';
import { inTurns } from './concurrency.js';
import type { Uses } from './core.js';
import type { Inbox } from './inbox/inbox.js';
import type { Lifecycle } from './lifecycle.js';

/** How one wake pull went. */
export interface HostedRelayWakeResult {
  /** How many messages the page held. */
  pulled: number;
  /** {@link DecryptedEnvelope} ids, and the Relay's id for what is no message or was not decrypted. */
  acknowledgedMessageIds: readonly string[];
  /** What stays on the Relay. */
  failedMessageIds: readonly string[];
  /** True: more is waiting, so call again. False: the page carried all. Absent: the Relay did not say. */
  retainedWork?: boolean;
  /** The signal aborted before the page was done. */
  interrupted?: true;
}

type WakePull = (signal: AbortSignal | undefined) => Promise<HostedRelayWakeResult>;

const wakePulls = new WeakMap<Client, WakePull>();

/**
 * Pulls one page of mail over HTTP, with no socket, hands it to the client's consumer, and acknowledges what succeeded.
 * It is for a process that a push has woken. Successive calls continue where the last one ended.
 */
export async function pullHostedRelayAfterWake(options: {
  client: Client;
  signal?: AbortSignal;
}): Promise<HostedRelayWakeResult> {
  const pull = wakePulls.get(options?.client);
  if (!pull) throw invalidArgument('pullHostedRelayAfterWake needs { client }, from createClient()');
  warnOfUnknownOptions('pullHostedRelayAfterWake', options, ['client', 'signal']);
  if (options.signal !== undefined && !(options.signal instanceof AbortSignal))
    throw invalidArgument('`signal` must be an AbortSignal');
  return pull(options.signal);
}

export function enableWakePulls(
  { store, hooks, call, report }: Uses<'store' | 'hooks' | 'call' | 'report'>,
  client: Client,
  lifecycle: Lifecycle,
  mailbox: MailboxEngine,
  inbox: Inbox,
): void {
  const inTurn = inTurns();

  async function pull(signal: AbortSignal | undefined, period: AbortSignal): Promise<HostedRelayWakeResult> {
    // Each wake may be a new process, so the cursor lives in the store.
    const cursor = await store.write(({ settings }) => settings.get('wakeCursor'));
    const keep = async (next: string | undefined): Promise<void> => {
      if (next !== cursor) await store.write(({ settings }) => settings.set('wakeCursor', next)).catch(report);
    };
    if (lifecycle.isStopping) throw clientStopped();
    const outcome = await firstUnlessAborted(mailbox.pullOnce(cursor, signal ? aborted(signal) : NEVER), period).catch(
      async (error: unknown) => {
        await keep(undefined);
        throw error;
      },
    );
    const result: HostedRelayWakeResult = {
      pulled: outcome.pulled,
      acknowledgedMessageIds: outcome.acknowledgedIds.map(inbox.messageIdOf),
      failedMessageIds: outcome.failedIds.map(inbox.messageIdOf),
      ...(outcome.retainedWork !== undefined && { retainedWork: outcome.retainedWork }),
      ...(outcome.interrupted && { interrupted: true }),
    };
    await keep(outcome.cursor);
    return result;
  }

  wakePulls.set(client, (signal) => {
    lifecycle.checkOpen();
    if (hooks.calling())
      throw new SealstreamError('REENTRANT_CALL', 'A wake pull would wait for the hook that calls it');
    if (lifecycle.isStopping) throw clientStopped();
    if (!inbox.consumer.isPresent)
      throw new SealstreamError(
        'NO_CONSUMER',
        'A wake pull needs a consumer: subscribe to consume(), or set onMessageDecrypted',
      );
    lifecycle.resume();
    const period = call().signal;
    return inTurn(() => pull(signal, period));
  });
}
