import { defer, tap } from 'rxjs';
import type { MailboxEvent, MailboxSocketEvent, MailboxTransport } from '../../src/mailbox/contract.js';
import type { Machine } from '../../src/testing/machine.js';
import type { MailboxPage } from '../../src/wire/mailbox.js';
import type { Happening } from './history.js';

/** Notes a bare mailbox's pulls and ephemeral frames, and times its failed-work waits apart from its own timers. */
export function watchTraffic(
  inner: MailboxTransport,
  machine: Machine,
  note: (happening: Happening) => void,
  isListening: () => boolean,
) {
  let cancelRetry = () => {};

  function onSocketEvent(event: MailboxSocketEvent) {
    if (event.type === 'opened') {
      cancelRetry();
      note({ type: 'retryPostponed' });
    }
    if (event.type !== 'received' || !isListening()) return;
    for (const frame of event.frames) {
      if (frame !== 'pong' && frame.type === 'ephemeral-message')
        note({ type: 'ephemeralArrived', relayId: frame.message.messageId });
    }
  }

  function onPage({ messages, failedEntries = [] }: MailboxPage) {
    note({ type: 'pageArrived', onlyFailedEntries: messages.length === 0 && failedEntries.length > 0 });
  }

  const transport: MailboxTransport = {
    ...inner,
    connect: () => inner.connect().pipe(tap(onSocketEvent)),
    acknowledge: (ids) =>
      inner.acknowledge(ids).pipe(tap(() => note({ type: 'ackAnswered', relayIds: ids.messageIds }))),
    pull: (cursor) =>
      defer(() => {
        if (cursor === undefined) cancelRetry();
        note({ type: 'pullStarted', fromHead: cursor === undefined });
        return inner.pull(cursor).pipe(tap(onPage));
      }),
  };

  function onEvent(event: MailboxEvent) {
    if (event.type !== 'wait' || event.kind !== 'failed-work') return;
    cancelRetry();
    // A millisecond late, so that the mailbox's own timer has fired.
    cancelRetry = machine.after(event.durationMs + 1, () => note({ type: 'retryDue' }));
  }

  return { transport, onEvent };
}
