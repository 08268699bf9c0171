import { filter, map, Subject } from 'rxjs';
import type { MailboxEvent, MailboxOptions } from '../../mailbox/contract.js';
import { subscribeMailbox } from '../../mailbox/subscribe-mailbox.js';
import { mailboxTransport } from '../../transport/mailbox-transport.js';
import { relayHttp } from '../../transport/relay-http.js';
import { shortIds } from '../builders.js';
import { named, subscribeDuring } from '../expectations.js';
import { leakChecked } from '../leak-checked.js';
import type { Machine } from '../machine.js';
import { spanOf } from '../marbles.js';
import { RELAY_URL } from '../responses.js';
import type { Run } from '../run.js';
import { scriptedRequests } from './requests.js';
import type { Activity, RelayScript, ScriptedRelay } from './script.js';
import { scriptedSockets } from './sockets.js';
import type { Stage } from './stage.js';
import { storedMail } from './stored-mail.js';

const RELAY_ACTIVITIES: readonly Activity[] = ['open', 'frame', 'close'];

function loggedCallbacks(options: Partial<MailboxOptions>, log: Stage['log']): MailboxOptions {
  return {
    ...options,
    onEnvelope: (message) => (log('work', message.messageId), options.onEnvelope?.(message)),
    onReceipt: (receipt) => (log('receipt', receipt.receiptId), options.onReceipt?.(receipt)),
    onEphemeral: (message) => (log('ephemeral', message.messageId), options.onEphemeral?.(message)),
    onBatchStart: () => (log('batch-start'), options.onBatchStart?.()),
    onBatchEnd: () => (log('batch-end'), options.onBatchEnd?.()),
  };
}

export function scriptedRelay(run: Run, machine: Machine, script: RelayScript): ScriptedRelay {
  const lines$ = new Subject<{ activity: Activity; line: string }>();
  const stage: Stage = {
    script,
    mail: storedMail(),
    after: machine.after,
    log(activity, ...ids) {
      const line = [activity, ...shortIds(ids)].join(' ');
      if (RELAY_ACTIVITIES.includes(activity)) run.cause(line);
      lines$.next({ activity, line });
    },
    cause: run.cause,
    fail: run.fail,
  };
  script.stored?.forEach(stage.mail.add);

  const network = leakChecked(run, machine, { request: scriptedRequests(stage), connect: scriptedSockets(stage) });
  const { getToken = () => 'token' } = script;
  const transport = mailboxTransport(relayHttp({ relayUrl: RELAY_URL, network, runtime: machine, getToken }));

  return {
    transport,
    stored: () => shortIds(stage.mail.ids()),
    watch: (...activities) =>
      named(
        activities.join(', ') || 'activity',
        lines$.pipe(
          filter(({ activity }) => activities.length === 0 || activities.includes(activity)),
          map(({ line }) => line),
        ),
      ),
    subscribe(options = {}, subscriptionMarbles = '^') {
      const { scheduler, random, wallNow } = machine;
      const settings = { scheduler, random, wallNow, ...loggedCallbacks(options, stage.log) };
      const span = spanOf(subscriptionMarbles);
      const events$ = new Subject<MailboxEvent>();
      events$.subscribe({ error: run.fail });
      // A step later, so that expectations which the test writes below this call miss nothing.
      const start = (): void =>
        subscribeDuring(run, span, () => subscribeMailbox(transport, settings).subscribe(events$));
      run.watching.add(run.clock.set(0, 0, start));
      return named('events', events$.asObservable());
    },
  };
}
