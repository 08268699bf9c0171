import { of, timer } from 'rxjs';
import { DEFERRED } from 'sealstream/mailbox';
import { inVirtualTime, message, messages } from 'sealstream/testing';
import { each, failing, faults, MIDDLE, takes, waits } from './mailbox-helpers.js';

const ephemeral = (id: string) => ({ ephemeral: message(id) });

describe('M: work on a message', () => {
  it('[M1] waits for the work of each envelope, and acknowledges only after it', () =>
    inVirtualTime(({ scriptRelay, expectObservable, advance }) => {
      const relay = scriptRelay({ sockets: ['(abc)'] });
      const work = { a: () => advance('2s'), b: () => timer(3000), c: async () => timer(4000) };
      relay.subscribe({ onEnvelope: ({ messageId }) => work[messageId]() });

      expectObservable(relay.watch('work', 'socket-ack')).toBe([
        ['0s', 'work a'],
        ['2s', 'work b'],
        ['5s', 'work c'],
        ['9s', 'socket-ack a b c'],
      ]);
    }));

  it('[M1] lets go of the running work when it is unsubscribed from, and acknowledges nothing', () =>
    inVirtualTime(({ scriptRelay, expectObservable, expectSubscriptions, cold }) => {
      const relay = scriptRelay({ sockets: ['1s (ab)'] });
      const work$ = cold('10s |');
      relay.subscribe({ onEnvelope: () => work$ }, '^ 4999ms !');

      expectSubscriptions(work$.subscriptions).toBe('1s ^ 3999ms !');
      expectObservable(relay.watch('socket-ack', 'ack', 'batch-end')).toBe([['5s', 'batch-end']]);
    }));

  it('[M2] accepts an ephemeral message after its work, unless that fails, and never acknowledges one', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['(ef)'], values: { e: ephemeral('e'), f: ephemeral('f') } });
      const events$ = relay.subscribe({ onEphemeral: failing({ e: 1 }, takes(2000)) });

      expectObservable(relay.watch('accept', 'socket-ack', 'ack', 'pull')).toBe([['2s', 'accept f']]);
      expectObservable(faults(events$)).toBe([['0s', 'ephemeral-failed e']]);
    }));

  it('[M3] brackets each burst, also one that fails, and acknowledges it in one frame', () =>
    inVirtualTime({ ...MIDDLE, until: '6s' }, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['(ab) 4996ms c'] });
      relay.subscribe({ onEnvelope: failing({ c: 1 }, takes(1000)) });

      expectObservable(relay.watch('batch-start', 'work', 'batch-end', 'socket-ack')).toBe([
        ['0s', 'batch-start'],
        ['0s', 'work a'],
        ['1s', 'work b'],
        ['2s', 'batch-end'],
        ['2s', 'socket-ack a b'],
        ['5s', 'batch-start'],
        ['5s', 'work c'],
        ['5s', 'batch-end'],
        ['5s', 'socket-ack'],
      ]);
    }));

  it('[M3] is not held up by a bracket that throws or rejects', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['a'] });
      const events$ = relay.subscribe({ onBatchStart: () => JSON.parse(''), onBatchEnd: () => Promise.reject() });

      expectObservable(relay.watch('socket-ack', 'pull')).toBe([['0s', 'socket-ack a']]);
      expectObservable(faults(events$)).toBe(each('hook-failed', 0, 0));
    }));

  it('[M3] prepares a batch before its work, and commits it before its acknowledgment', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['(ab)'] });
      relay.subscribe({ prepareBatch: (batch) => timer(batch.length * 1000), commitBatch: takes(3000) });

      expectObservable(relay.watch('work', 'batch-end', 'socket-ack')).toBe([
        ['2s', 'work a'],
        ['2s', 'work b'],
        ['5s', 'batch-end'],
        ['5s', 'socket-ack a b'],
      ]);
    }));

  it('[M3] fails all the work of a batch whose commit fails', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['(aR)'] });
      const fail = failing({ commit: 1 });
      relay.subscribe({ commitBatch: () => fail({ messageId: 'commit' }) });

      expectObservable(relay.watch('work', 'receipt')).toBe(
        [0, 2000].flatMap(
          (at) =>
            [
              [at, 'receipt R'],
              [at, 'work a'],
            ] as const,
        ),
      );
      expectObservable(relay.watch('socket-ack', 'socket-ack-receipts', 'ack')).toBe([
        ['0s', 'socket-ack'],
        ['0s', 'socket-ack-receipts'],
        ['2s', 'ack a R'],
      ]);
    }));

  it('[M3] fails the messages of a batch that cannot be prepared, but not its receipts', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['(aR)'] });
      const fail = failing({ a: 1 });
      relay.subscribe({ prepareBatch: ([first]) => fail(first) });

      expectObservable(relay.watch('work', 'socket-ack-receipts', 'ack')).toBe([
        ['0s', 'socket-ack-receipts R'],
        ['2s', 'work a'],
        ['2s', 'ack a'],
      ]);
    }));

  it('[M4] leaves a failed message for a later pull, and goes on at once with the one behind it', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['(abc)'] });
      const events$ = relay.subscribe({ onEnvelope: failing({ b: 1 }) });

      expectObservable(faults(events$)).toBe([['0s', 'work-failed b']]);
      expectObservable(relay.watch('work', 'socket-ack', 'pull', 'ack')).toBe([
        ['0s', 'work a'],
        ['0s', 'work b'],
        ['0s', 'work c'],
        ['0s', 'socket-ack a c'],
        ['2s', 'pull'],
        ['2s', 'work b'],
        ['2s', 'ack b'],
      ]);
    }));

  it('[M4] keeps mailbox order, one message at a time, across an overflow', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const all = messages(350);
      const frames = [
        ['0s', all.slice(0, 1)],
        ['500ms', all.slice(1, 250)],
        ['50s', all.slice(250)],
      ] as const;
      const relay = scriptRelay({ sockets: [{ frames }] });
      relay.subscribe({ onEnvelope: takes(1000) });

      expectObservable(relay.watch('work')).toBe(
        all.map(({ messageId }, index) => [index * 1000, `work ${messageId}`]),
      );
    }));

  it('[M4] acknowledges over HTTP a burst whose socket was lost during its work', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['(aR) #', { opens: '1s' }] });
      relay.subscribe({ onEnvelope: takes(1000) });

      expectObservable(relay.watch('socket-ack', 'socket-ack-receipts', 'ack')).toBe([['1s', 'ack a R']]);
    }));

  it('[M10] leaves a deferred message unacknowledged with no wait, and lets what is behind it flow', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['(abR)'] });
      const events$ = relay.subscribe({ onEnvelope: ({ messageId }) => (messageId === 'a' ? of(DEFERRED) : 'done') });

      expectObservable(waits(events$)).toBe('');
      expectObservable(relay.watch('socket-ack', 'socket-ack-receipts', 'pull')).toBe([
        ['0s', 'socket-ack b'],
        ['0s', 'socket-ack-receipts R'],
      ]);
    }));

  it('[M10] keeps the replay going, and acknowledges deferred messages once completed, even during other work', () =>
    inVirtualTime(({ scriptRelay, expectObservable, cold }) => {
      const [first, second] = [messages(100), messages(50, 101)];
      const relay = scriptRelay({
        sockets: [
          {
            frames: [
              ['0s', first],
              ['1s', second],
              ['5s', message('z')],
            ],
          },
        ],
      });
      relay.subscribe({
        onEnvelope: ({ messageId }) => (messageId === 'z' ? timer(10_000) : DEFERRED),
        completed$: cold('10s x', { x: messages(150).map(({ messageId }) => messageId) }),
      });

      expectObservable(relay.watch('socket-ack')).toBe([
        ...each('socket-ack', 0, 1),
        ['10s', 'socket-ack m1..m100'],
        ['10s', 'socket-ack m101..m150'],
        ['15s', 'socket-ack z'],
      ]);
    }));

  it('[M10] acknowledges up to 1,000 completed messages over HTTP when there is no socket, one request at a time', () =>
    inVirtualTime({ until: '9s' }, ({ scriptRelay, expectObservable, cold }) => {
      const relay = scriptRelay({ sockets: 'hung', acks: '500ms |' });
      relay.subscribe({ completed$: cold('x', { x: messages(1001).map(({ messageId }) => messageId) }) });

      expectObservable(relay.watch('ack')).toBe(
        Array.from({ length: 10 }, (_, index) => [index * 500, `ack m${index * 100 + 1}..m${index * 100 + 100}`]),
      );
    }));

  it('[M10] no longer counts as failed a message that is now deferred', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['a'] });
      relay.subscribe({ onEnvelope: failing({ a: 1 }, () => DEFERRED) });

      expectObservable(relay.watch('pull', 'ack')).toBe([['2s', 'pull']]);
    }));
});
