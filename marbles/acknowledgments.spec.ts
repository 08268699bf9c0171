import { map, take, timer } from 'rxjs';
import { DEFERRED } from 'sealstream/mailbox';
import { inVirtualTime, message, messages, page, receipt, receipts } from 'sealstream/testing';
import { about, each, failing, faults, HIGH, LOW, MIDDLE, onePull, takes, times } from './mailbox-helpers.js';

const stored = [message('a')];

describe('A: acknowledgments', () => {
  it('[A1] starts no pull, and no second acknowledgment, while one is unanswered', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['(ab)'], acks: ['20s |'] });
      relay.subscribe({ onEnvelope: failing({ a: 1, b: 2 }) });

      expectObservable(relay.watch('pull', 'ack')).toBe([
        ['2s', 'pull'],
        ['2s', 'ack a'],
        ['22s', 'pull'],
        ['22s', 'ack b'],
      ]);
    }));

  it('[A2] sends the receipts of a burst over HTTP when a pull is due at its end', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['a 999ms (bR)'], acks: '1s |' });
      relay.subscribe({ onEnvelope: failing({ a: 1 }), onReceipt: takes(3000) });

      expectObservable(relay.watch('socket-ack', 'socket-ack-receipts', 'ack', 'pull')).toBe([
        ['0s', 'socket-ack'],
        ['4s', 'socket-ack b'],
        ['4s', 'ack R'],
        ['5s', 'pull'],
        ['5s', 'ack a'],
      ]);
    }));

  for (const [end, options, first] of [
    ['low', LOW, 1],
    ['high', HIGH, 3],
  ] as const) {
    it(`[A3] backs off exactly 2 s to 64 s while acks are lost, with other waits at their ${end} end`, () =>
      inVirtualTime(options, ({ scriptRelay, expectObservable }) => {
        const relay = scriptRelay({ sockets: ['a'], acks: times(7, 'request-lost') });
        relay.subscribe({ onEnvelope: failing({ a: 1 }) });

        const sinceFirst = [0, 2, 6, 14, 30, 62, 126, 190];
        expectObservable(relay.watch('pull')).toBe(each('pull', ...sinceFirst.map((seconds) => first + seconds)));
      }));
  }

  for (const [kind, outcome, lostAt] of [
    ['a lost response', 'response-lost', 2],
    ['an error status', { status: 500 }, 2],
    ['an ill-formed answer', { body: { acknowledged: 'one' } }, 2],
    ['a request that hangs', 'hung', 32],
  ] as const) {
    it(`[A3] counts ${kind} as a loss, and abandons the chain`, () =>
      inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
        const pulls = [
          page([], { retainedWork: true, nextCursor: 'c1' }),
          page(['a'], { retainedWork: true, nextCursor: 'c2' }),
        ];
        const relay = scriptRelay({ sockets: onePull(), pulls, acks: [outcome] });

        expectObservable(faults(relay.subscribe())).toBe(each('ack-lost', lostAt));
        expectObservable(relay.watch('pull')).toBe([['2s', 'pull'], ['2s', 'pull c1'], ...each('pull', lostAt + 2)]);
      }));
  }

  it('[A4] goes back to 2 s after an acknowledgment that succeeds', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: onePull('17.5s b'), stored, acks: ['#', '#', '|', '#'] });
      relay.subscribe({ onEnvelope: failing({ b: 1 }) });

      expectObservable(relay.watch('ack')).toBe([...each('ack a', 2, 4, 8), ...each('ack b', 22, 24)]);
    }));

  it('[A4] does not go back for a new socket', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: onePull('2.5s #'), stored, acks: times(3, '#') });
      relay.subscribe();

      expectObservable(relay.watch('open')).toBe(each('open', 2.5, 6));
      expectObservable(relay.watch('ack')).toBe(each('ack a', 2, 4, 8, 16));
    }));

  it('[A4] does not go back when only some of its requests succeed', () =>
    inVirtualTime({ until: '9s' }, ({ scriptRelay, expectObservable, cold }) => {
      const relay = scriptRelay({ sockets: 'hung', acks: ['#', '|', '#'] });
      relay.subscribe({
        completed$: cold('a 2999ms b', { a: ['a'], b: messages(101).map(({ messageId }) => messageId) }),
      });

      expectObservable(relay.watch('pull')).toBe(each('pull', 2, 7));
    }));

  it('[A5] holds back the recovery pulls while acknowledgments fail', () =>
    inVirtualTime({ ...MIDDLE, until: '34s' }, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: 'refused', stored, acks: times(4, '#') });
      relay.subscribe();

      expectObservable(relay.watch('pull')).toBe(each('pull', 2, 4, 8, 16, 32, 34));
    }));

  it('[A5] makes an overflow during a lost acknowledgment wait for its head pull', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: onePull([['1s', messages(150)]]), stored, acks: ['5s #'] });
      relay.subscribe();

      expectObservable(relay.watch('pull', 'ack', 'socket-ack')).toBe([
        ['2s', 'pull'],
        ['2s', 'ack a'],
        ['7s', 'socket-ack m1..m100'],
        ['9s', 'pull'],
        ['9s', 'ack a m101..m150'],
        ['9s', 'socket-ack'],
      ]);
    }));

  it('[A5] makes no request for each deferred message that completes while acknowledgments are being lost', () =>
    inVirtualTime({ ...MIDDLE, until: '10s' }, ({ scriptRelay, expectObservable, scheduler }) => {
      const relay = scriptRelay({ sockets: 'hung', acks: ['request-lost'] });
      const completed$ = timer(1000, 100, scheduler).pipe(
        take(10),
        map((index) => [`m${index + 1}`]),
      );
      relay.subscribe({ completed$ });

      expectObservable(relay.watch('ack', 'pull')).toBe([
        ['1s', 'ack m1'],
        ['3s', 'pull'],
        ['3s', 'ack m2..m10'],
      ]);
    }));

  it('[A6] acknowledges a replayed message or receipt again, but does not hand it off again', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['(aR) 496ms #', '(aRbb)'] });
      relay.subscribe();

      expectObservable(relay.watch('work', 'receipt')).toBe([
        ['0s', 'receipt R'],
        ['0s', 'work a'],
        ['1s', 'work b'],
      ]);
      expectObservable(relay.watch('socket-ack', 'socket-ack-receipts')).toBe([
        ['0s', 'socket-ack a'],
        ['0s', 'socket-ack-receipts R'],
        ['1s', 'socket-ack a b'],
        ['1s', 'socket-ack-receipts R'],
      ]);
    }));

  it('[A6] does the same for a page that comes again after a lost acknowledgment', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: onePull(), stored: [message('a'), receipt('R')], acks: ['request-lost'] });
      relay.subscribe();

      expectObservable(relay.watch('work', 'receipt', 'ack')).toBe([
        ['2s', 'receipt R'],
        ['2s', 'work a'],
        ...each('ack a R', 2, 4),
      ]);
    }));

  it('[A7] only acknowledges a message that waited in the queue while pages handled it and 3,000 more', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({
        sockets: onePull('a'),
        stored: [message('a'), ...messages(3000)],
        pulls: ['1s |'],
      });
      relay.subscribe({ onEnvelope: takes(1) });

      expectObservable(relay.watch('frame', 'work', 'socket-ack').pipe(about('a'))).toBe([
        ['2.5s', 'frame a'],
        ['3s', 'work a'],
        ['6.001s', 'socket-ack a'],
      ]);
    }));

  it('[A7] does the same for a Relay receipt', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: onePull('R'), stored: [receipt('R'), ...receipts(3000)], pulls: ['1s |'] });
      relay.subscribe({ onReceipt: takes(1) });

      expectObservable(relay.watch('receipt', 'socket-ack-receipts').pipe(about('R'))).toBe([
        ['3s', 'receipt R'],
        ['6.001s', 'socket-ack-receipts R'],
      ]);
    }));

  for (const [where, frames] of [
    ['queue', 'a 999ms b 999ms a'],
    ['running batch', 'a 999ms (ba)'],
  ])
    it(`[A7] does the same for a deferred message that is completed, with 3,000 more, while a copy is in the ${where}`, () =>
      inVirtualTime(({ scriptRelay, expectObservable, scheduler }) => {
        const relay = scriptRelay({ sockets: [frames] });
        const completed = ['a', ...messages(3000).map(({ messageId }) => messageId)];
        relay.subscribe({
          onEnvelope: ({ messageId }) => (messageId === 'a' ? DEFERRED : timer(5000)),
          completed$: timer(3000, scheduler).pipe(map(() => completed)),
        });

        expectObservable(relay.watch('work')).toBe([
          ['0s', 'work a'],
          ['1s', 'work b'],
        ]);
      }));

  it('[A7] does the same when a half-open socket loses its acknowledgment, and pages bring 3,000 before the next socket', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['(aRb) 10s #', '(aR)'], stored: [...messages(3000), ...receipts(3000)] });
      relay.subscribe({ onEnvelope: failing({ b: 1 }), onReceipt: () => undefined });

      expectObservable(relay.watch('work').pipe(about('a'))).toBe(each('work a', 0));
      expectObservable(relay.watch('receipt').pipe(about('R'))).toBe(each('receipt R', 0));
    }));

  it('[A7] does the same when its acknowledgment is lost, and the socket brings 3,000 before the next pull', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const frames = [
        ['0s', [message('a'), receipt('R')]],
        ['3s', [...messages(3000), ...receipts(3000)]],
      ] as const;
      const relay = scriptRelay({ sockets: [{ frames }], acks: ['request-lost'] });
      relay.subscribe({ onEnvelope: failing({ a: 1 }), onReceipt: failing({ R: 1 }) });

      expectObservable(relay.watch('work', 'ack').pipe(about('a'))).toBe([
        ...each('work a', 0, 2),
        ...each('ack a R', 2, 4),
      ]);
      expectObservable(relay.watch('receipt').pipe(about('R'))).toBe(each('receipt R', 0, 2));
    }));
});
