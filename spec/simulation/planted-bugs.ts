import { forkJoin, map, Observable, of, retry, tap } from 'rxjs';
import type { Handler } from '../../src/client/api.js';
import type { MailboxOptions, MailboxTransport } from '../../src/mailbox/contract.js';
import type { Transaction } from '../../src/relay/storage/port.js';
import { openStore, type Store, storeOver } from '../../src/store/store.js';
import type { Machine } from '../../src/testing/machine.js';
import type { Network } from '../../src/transport/network.js';
import type { MailboxPage } from '../../src/wire/mailbox.js';
import type { Invariant } from './checkers.js';
import type { Level } from './simulate.js';

/** A defect put into one of the product's seams, so that it outlasts any rewrite of the code behind the seam. */
export interface Bug {
  relayTransaction?(tx: Transaction): Transaction;
  network?(network: Network): Network;
  transport?(transport: MailboxTransport): MailboxTransport;
  work?(work: MailboxOptions, machine: Machine): MailboxOptions;
  handler?(handler: Handler<any>): Handler<any>;
  store?(store: Store): Store;
  disk?: { flushes: boolean };
}

const unawaited =
  (callback) =>
  (...args) =>
    void new Promise((resolve) => resolve(callback(...args))).catch(() => undefined);

const rewriting = (text: string, replacement: string): Bug => ({
  store: (store) =>
    storeOver(() => {
      const sql = openStore(store);
      const rewritten =
        (method: 'run' | 'get') =>
        (query: string, ...params): any =>
          sql[method](query.replace(text, replacement), ...params);
      return { ...sql, run: rewritten('run'), get: rewritten('get') };
    }),
});

const SOME_BODIES_LOST = rewriting(
  'entry_contents VALUES (NULL, ?,',
  'entry_contents VALUES (NULL, iif(last_insert_rowid() % 7, ?, NULL),',
);

const BOTH: Level[] = ['mailbox', 'full'];

export const PLANTED_BUGS: { caughtBy: Invariant; levels: Level[]; what: string; bug: Bug }[] = [
  {
    caughtBy: 'nothingLost',
    levels: BOTH,
    what: 'the Relay stores only the first message of a request',
    bug: {
      relayTransaction: (tx) => ({
        ...tx,
        insert: (table, rows) => tx.insert(table, table.name === 'messages' ? rows.slice(0, 1) : rows),
      }),
    },
  },
  {
    caughtBy: 'noAckBeforeWork',
    levels: BOTH,
    what: 'the handler is not waited for',
    bug: { work: (work) => ({ ...work, onEnvelope: unawaited(work.onEnvelope) }), handler: unawaited },
  },
  {
    caughtBy: 'noSecondHandOff',
    levels: ['full'],
    what: 'finished work is not recorded',
    bug: rewriting('DELETE FROM pending WHERE', '$& 0 AND'),
  },
  {
    caughtBy: 'orderKept',
    levels: BOTH,
    what: 'the frames of a burst are read last first',
    bug: {
      network: (network) => ({
        ...network,
        connect: (...args) =>
          network
            .connect(...args)
            .pipe(
              map((event) => (event.type === 'received' ? { ...event, frames: event.frames.toReversed() } : event)),
            ),
      }),
    },
  },
  {
    caughtBy: 'fewReceiptsHeld',
    levels: ['mailbox'],
    what: 'receipts go into a buffer with no bound',
    bug: {
      work(work, machine) {
        const later = (receipt) => void machine.after(60_000, () => unawaited(work.onReceipt)(receipt));
        return { ...work, onReceipt: later };
      },
    },
  },
  {
    caughtBy: 'receiptsFirst',
    levels: ['mailbox'],
    what: "receipts are put off until the batch's end",
    bug: {
      work(work) {
        const held: unknown[] = [];
        const onBatchEnd = () => held.splice(0).forEach(unawaited(work.onReceipt));
        return { ...work, onReceipt: (receipt) => held.push(receipt), onBatchEnd };
      },
    },
  },
  {
    caughtBy: 'ephemeralsAtOnce',
    levels: ['mailbox'],
    what: 'ephemeral messages wait for the durable handler',
    bug: {
      work(work) {
        let running: unknown;
        return {
          ...work,
          onEnvelope: (message) => (running = work.onEnvelope(message)),
          onEphemeral: (message) => Promise.allSettled([running]).then(() => work.onEphemeral?.(message)),
        };
      },
    },
  },
  {
    caughtBy: 'retryNotPutOff',
    levels: ['mailbox'],
    what: 'a chain is never interrupted',
    bug: {
      transport(transport) {
        let next: string | undefined;
        const remember = tap((page: MailboxPage) => (next = page.retainedWork ? page.nextCursor : undefined));
        return { ...transport, pull: (cursor) => transport.pull(cursor ?? next).pipe(remember) };
      },
    },
  },
  {
    caughtBy: 'oneHttpAck',
    levels: ['mailbox'],
    what: 'messages and receipts are acknowledged side by side',
    bug: {
      transport: (transport) => ({
        ...transport,
        acknowledge: ({ messageIds, receiptIds }) =>
          forkJoin([transport.acknowledge({ messageIds }), transport.acknowledge({ messageIds: [], receiptIds })]).pipe(
            map(([{ acknowledged }, { receiptsAcknowledged }]) => ({ acknowledged, receiptsAcknowledged })),
          ),
      }),
    },
  },
  {
    caughtBy: 'noKeyUsedTwice',
    levels: ['full'],
    what: 'commits are not flushed',
    bug: { disk: { flushes: false } },
  },
  {
    caughtBy: 'calmInOutage',
    levels: BOTH,
    what: 'a failed request is repeated with no backoff',
    bug: {
      network: (network) => ({ ...network, request: (request) => network.request(request).pipe(retry(20)) }),
    },
  },
  {
    caughtBy: 'nothingAliveAfterStop',
    levels: BOTH,
    what: 'a socket is never dropped',
    bug: {
      network: (network) => ({
        ...network,
        connect: (...args) =>
          new Observable((subscriber) => {
            network.connect(...args).subscribe((event) => subscriber.next(event));
          }),
      }),
    },
  },
  {
    caughtBy: 'filesWhole',
    levels: ['full'],
    what: 'an upload counts as complete with no part sent',
    bug: {
      network: (network) => ({
        ...network,
        request: (request) =>
          /attachments.(upload|complete)/.test(request.url)
            ? of({ status: 200, body: '{}' })
            : network.request(request),
      }),
    },
  },
  {
    caughtBy: 'blockedUnseen',
    levels: ['full'],
    what: 'the block list seems empty',
    bug: rewriting('FROM blocks WHERE key = ?', '$& AND 0'),
  },
  {
    caughtBy: 'blocksAgree',
    levels: ['full'],
    what: 'no notice is queued for the other devices',
    bug: rewriting(
      'INTO jobs VALUES (NULL, ?, ?, ?, ?)',
      "INTO jobs SELECT * FROM (SELECT NULL, ? AS queue, ?, ?, ?) WHERE queue <> 'blocks'",
    ),
  },
  {
    caughtBy: 'handledIsKept',
    levels: ['full'],
    what: 'some messages are kept without their body',
    bug: SOME_BODIES_LOST,
  },
  {
    caughtBy: 'keptOnce',
    levels: ['history'],
    what: 'a message is kept without its body',
    bug: SOME_BODIES_LOST,
  },
  {
    caughtBy: 'updatesAgree',
    levels: ['history'],
    what: 'some changes to an entry are not written',
    bug: rewriting('SET record = ? WHERE position = ?', '$& AND content_id % 2'),
  },
  {
    caughtBy: 'ownDevicesAgree',
    levels: ['history'],
    what: 'reading one message does not clear its mark',
    bug: rewriting('SET unread = 0 WHERE position = ?', '$& AND 0'),
  },
  {
    caughtBy: 'drains',
    levels: ['mailbox'],
    what: 'failed work is never pulled again',
    bug: { transport: (transport) => ({ ...transport, pull: () => of({ messages: [] }) }) },
  },
];
