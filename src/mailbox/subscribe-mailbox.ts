import { concatMap, connect, defer, EMPTY, endWith, filter, merge, type Observable, takeWhile } from 'rxjs';
import { invalidArgument } from '../core/errors.js';
import { warnOfUnknownOptions } from '../core/warnings.js';
import type { MailboxEvent, MailboxOptions, MailboxTransport } from './contract.js';
import { createMailboxEngine } from './engine.js';

const OPTIONAL_CALLBACKS = [
  'onReceipt',
  'onEphemeral',
  'onBatchStart',
  'prepareBatch',
  'commitBatch',
  'onBatchEnd',
  'random',
] as const;

/**
 * Receives a device's mail, and acknowledges each item once its callback has succeeded. Cold: subscribing connects,
 * and unsubscribing releases everything. It reports what happens and survives every failure. It completes only after
 * the state `stopped`, whose reason is `replaced`, `revoked` or `upgrade-required`.
 */
export function subscribeMailbox(transport: MailboxTransport, options: MailboxOptions): Observable<MailboxEvent> {
  checkArguments(transport, options);
  warnOfUnknownOptions<Parameters<typeof createMailboxEngine>[1]>('subscribeMailbox', options, [
    'onEnvelope',
    ...OPTIONAL_CALLBACKS,
    'completed$',
    'scheduler',
    'wallNow',
  ]);

  return defer(() => {
    const engine = createMailboxEngine(transport, options);
    const listen$ = defer(() => {
      engine.listen();
      return EMPTY;
    });
    return merge(engine.events$, listen$).pipe(
      connect((events$) => {
        const finished$ = events$.pipe(
          filter((event) => event.type === 'connection' && event.state === 'stopped'),
          concatMap(() => engine.quiesce().pipe(endWith('finished' as const))),
        );
        // In this order, so that `stopped` is passed on before it ends the stream.
        return merge(events$, finished$).pipe(takeWhile((event) => event !== 'finished'));
      }),
    );
  });
}

function checkArguments(transport: MailboxTransport | undefined, options: MailboxOptions | undefined): void {
  if (!(['connect', 'pull', 'acknowledge'] as const).every((name) => typeof transport?.[name] === 'function')) {
    throw invalidArgument('subscribeMailbox needs a transport, such as hostedMailbox({ relayUrl, getToken })');
  }
  if (typeof options?.onEnvelope !== 'function') throw invalidArgument('onEnvelope must be a function');
  const wrong = OPTIONAL_CALLBACKS.find((name) => !['function', 'undefined'].includes(typeof options[name]));
  if (wrong) throw invalidArgument(`${wrong} must be a function`);
}
