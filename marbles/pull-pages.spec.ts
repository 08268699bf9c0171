import { expect } from 'chai';
import { timer } from 'rxjs';
import { DEFERRED, type MailboxMessage } from 'sealstream/mailbox';
import { inVirtualTime, message, messages, page, receipt, receipts } from 'sealstream/testing';
import { about, each, failedWork, failing, faults, HIGH, LOW, MIDDLE, onePull, times } from './mailbox-helpers.js';

const unserved = (messageId: string, nextCursor?: string) =>
  page([], { failedEntries: [{ messageId, reason: 'checksum' }], nextCursor });
const numberOf = ({ messageId }: MailboxMessage) => Number(messageId.slice(1));

describe('P: pull pages', () => {
  it('[P1] acknowledges a page in one request while the socket is live, and waits for the answer', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const pulls = ['1s p'];
      const relay = scriptRelay({
        sockets: onePull('1s c'),
        pulls,
        acks: '5s |',
        values: { p: page(['a', 'b', receipt('R')]) },
      });
      relay.subscribe();

      expectObservable(relay.watch('open', 'ack', 'socket-ack', 'socket-ack-receipts')).toBe([
        ['2.5s', 'open'],
        ['3s', 'ack a b R'],
        ['8s', 'socket-ack c'],
      ]);
    }));

  it('[P1] makes no request, and starts no batch, for an empty page', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: onePull() });
      relay.subscribe();

      expectObservable(relay.watch('pull', 'batch-start', 'ack')).toBe([['2s', 'pull']]);
    }));

  it('[P2] follows a full page at once, with its cursor, until one is not full', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const pulls = [page(messages(100), { nextCursor: 'c1' }), page(messages(99, 101), { nextCursor: 'c2' })];
      const relay = scriptRelay({ sockets: onePull(), pulls, acks: '1s |' });
      relay.subscribe();

      expectObservable(relay.watch('pull', 'ack')).toBe([
        ['2s', 'pull'],
        ['2s', 'ack m1..m100'],
        ['3s', 'pull c1'],
        ['3s', 'ack m101..m199'],
      ]);
    }));

  it('[P2] drains Relay receipts with the cursor that it has, and no reconnect', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const pulls = [page(messages(100), { nextCursor: 'c' }), page(receipts(32)), page(receipts(31, 33))];
      const relay = scriptRelay({ sockets: onePull(), pulls, acks: '1s |' });
      relay.subscribe();

      expectObservable(relay.watch('pull')).toBe([['2s', 'pull'], ...each('pull c', 3, 4)]);
      expectObservable(relay.watch('open')).toBe([['2.5s', 'open']]);
    }));

  it('[P2] follows a new cursor even if no work was removed', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({
        sockets: onePull(),
        pulls: [page(messages(100), { nextCursor: 'c' })],
        acks: { acknowledged: 0 },
      });
      relay.subscribe();

      expectObservable(relay.watch('pull')).toBe([
        ['2s', 'pull'],
        ['2s', 'pull c'],
      ]);
    }));

  it('[P3] continues after a short page that reports retained work, but only if it made progress', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const retained = { retainedWork: true };
      const pulls = [page(['a'], retained), page([], { ...retained, nextCursor: 'c' }), page([], retained)];
      const relay = scriptRelay({ sockets: onePull(), pulls });
      relay.subscribe();

      expectObservable(relay.watch('pull')).toBe([...each('pull', 2, 2), ['2s', 'pull c']]);
    }));

  it('[P4] starts no pull for a socket frame, not even after a full burst', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const frames = [
        ['0s', messages(100)],
        ['1s', receipts(32)],
        ['2s', { ephemeral: message('e') }],
      ] as const;
      const relay = scriptRelay({ sockets: [{ frames }] });
      relay.subscribe();

      expectObservable(relay.watch('pull', 'socket-ack', 'socket-ack-receipts', 'accept')).toBe([
        ['0s', 'socket-ack m1..m100'],
        ['1s', 'socket-ack-receipts r1..r32'],
        ['2s', 'accept e'],
      ]);
    }));

  it('[P5] never acknowledges a failed entry, and pulls again after the failed-work wait', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const pulls = [{ ...unserved('x'), messages: [message('a')] }, unserved('x'), page(['x'])];
      const relay = scriptRelay({ sockets: onePull(), pulls: ['1s p', ...pulls.slice(1)], values: { p: pulls[0] } });

      expectObservable(faults(relay.subscribe())).toBe(each('entry-failed x', 3, 5));
      expectObservable(relay.watch('pull', 'ack')).toBe([
        ['2s', 'pull'],
        ['3s', 'ack a'],
        ...each('pull', 5, 9),
        ['9s', 'ack x'],
      ]);
    }));

  it('[P6] starts the wait at a cursor page, and lets later ones neither restart nor reset it', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const more = (id: string, nextCursor: string) => page([id], { retainedWork: true, nextCursor });
      const values = { p: more('a', 'c1'), q: more('x', 'c2'), r: more('y', 'c3'), s: page(['x', 'y']) };
      const relay = scriptRelay({ sockets: onePull(), pulls: ['1s p', '1s q', '500ms r', '500ms s'], values });
      relay.subscribe({ onEnvelope: failing({ x: 1, y: 1 }) });

      expectObservable(relay.watch('pull')).toBe([
        ['2s', 'pull'],
        ['3s', 'pull c1'],
        ['4s', 'pull c2'],
        ['4.5s', 'pull c3'],
        ['6s', 'pull'],
      ]);
    }));

  it('[P6] does not put the base back for a cursor page that leaves no failed work', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const pulls = [page(['a'], { retainedWork: true, nextCursor: 'c' }), page(['a'])];
      const relay = scriptRelay({ sockets: ['a 2999ms b'], pulls });
      relay.subscribe({ onEnvelope: failing({ a: 2, b: 2 }) });

      expectObservable(relay.watch('pull')).toBe([['2s', 'pull'], ['2s', 'pull c'], ...each('pull', 6, 14)]);
    }));

  for (const [kind, body] of Object.entries({
    'whose failedEntries is no list': { messages: [message('a')], failedEntries: 'x' },
    'with a failed entry that has no reason': { messages: [message('a')], failedEntries: [{ messageId: 'x' }] },
    'with one ill-formed message': { messages: [message('a'), { messageId: 7 }] },
    'with too many receipts': { messages: [message('a')], receipts: receipts(33) },
    'that is not JSON': '<html>',
  })) {
    it(`[P7] refuses whole, as a failed pull, a page ${kind}`, () =>
      inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
        const relay = scriptRelay({ sockets: onePull(), pulls: [{ body }] });

        expectObservable(faults(relay.subscribe())).toBe([['2s', 'pull-failed']]);
        expectObservable(relay.watch('pull', 'work', 'ack')).toBe(each('pull', 2, 2.5));
      }));
  }

  it('[P8] follows pages of failed entries to their end, and only then makes the head pull that it owes', () =>
    inVirtualTime({ ...MIDDLE, until: '12s' }, ({ scriptRelay, expectObservable }) => {
      const values = { p: unserved('x', 'c1'), q: unserved('y', 'c2'), r: page(['a'], { nextCursor: 'c3' }) };
      const relay = scriptRelay({ sockets: onePull(), pulls: ['1s p', '3s q', '3s r'], values });
      relay.subscribe();

      expectObservable(relay.watch('pull', 'ack')).toBe([
        ['2s', 'pull'],
        ['3s', 'pull c1'],
        ['6s', 'pull c2'],
        ['9s', 'ack a'],
        ['9s', 'pull'],
      ]);
    }));

  it('[P9] does not continue for a cursor that has not moved', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: onePull(), pulls: page([], { retainedWork: true, nextCursor: 'c' }) });
      relay.subscribe();

      expectObservable(relay.watch('pull')).toBe([
        ['2s', 'pull'],
        ['2s', 'pull c'],
      ]);
    }));

  it('[P10] repeats a failed pull after at most 1, 2, 4, 8, 16 and then 30 s', () =>
    inVirtualTime(HIGH, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['a'], pulls: times(7, 'request-lost') });
      relay.subscribe({ onEnvelope: failing({ a: 1 }) });

      expectObservable(relay.watch('pull')).toBe(each('pull', 3, 4, 6, 10, 18, 34, 64, 94));
    }));

  it('[P10] repeats it at once at the low end of each wait', () =>
    inVirtualTime(LOW, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['a'], pulls: times(3, '1s #') });
      relay.subscribe({ onEnvelope: failing({ a: 1 }) });

      expectObservable(relay.watch('pull')).toBe(each('pull', 1, 2, 3, 4));
    }));

  it('[P10] starts again from the head, on a schedule that a successful pull resets', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const more = page([], { retainedWork: true, nextCursor: 'c' });
      const relay = scriptRelay({ sockets: onePull(), pulls: ['#', '#', more, '#'] });
      relay.subscribe();

      expectObservable(relay.watch('pull')).toBe([...each('pull', 2, 2.5, 3.5), ['3.5s', 'pull c'], ['4s', 'pull']]);
    }));

  it('[P10] makes a pull that an overflow asks for during the failing one wait for that schedule', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: onePull([['1s', messages(101)]]), pulls: ['5s #'] });
      relay.subscribe();

      expectObservable(relay.watch('pull', 'ack')).toBe([...each('pull', 2, 7.5), ['7.5s', 'ack m101']]);
    }));

  it('[P11] retries a failed message in the middle of a chain, and then goes on with the backlog', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: onePull(), stored: [message('a'), ...messages(550)], acks: '1.5s |' });
      relay.subscribe({ onEnvelope: failing({ a: 1 }) });

      expectObservable(relay.watch('work').pipe(about('a'))).toBe(each('work a', 2, 5));
      expectObservable(relay.watch('pull')).toBe([
        ['2s', 'pull'],
        ['3.5s', 'pull m99'],
        ['5s', 'pull'],
        ['6.5s', 'pull m298'],
        ['8s', 'pull m398'],
        ['9.5s', 'pull m498'],
      ]);
    }));

  it('[P11] retries what failed on a later page too', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: onePull(), stored: messages(3000), acks: '1.5s |' });
      const fail = failing({ m150: 1 });
      relay.subscribe({ onEnvelope: (mail) => (numberOf(mail) <= 120 ? DEFERRED : fail(mail)) });

      expectObservable(relay.watch('work').pipe(about('m150'))).toBe(each('work m150', 2, 5));
    }));

  it('[P11] reaches the end of the chain, although its failing pages take longer than the longest wait', () =>
    inVirtualTime({ ...MIDDLE, until: '2h' }, async ({ scriptRelay, record, advance }) => {
      const relay = scriptRelay({ sockets: onePull(), stored: messages(1050), pulls: '25s |' });
      const handled: number[] = [];
      const onEnvelope = (mail: MailboxMessage) => {
        if (numberOf(mail) <= 800) throw new Error('It failed');
        handled.push(numberOf(mail));
      };
      const remembered = record(failedWork(relay.subscribe({ onEnvelope })));
      await advance('30m');

      expect(handled).to.deep.equal(messages(250, 801).map(numberOf));
      // A page that was skipped does not show that its failed work is gone.
      expect(remembered.values).to.deep.equal([0, 100, 200, 300, 400, 500, 600, 700, 800]);
    }));

  it('[P11] [A7] hands off a backlog of 3,000 once, and retries on time, with one failure and one slow handler', () =>
    inVirtualTime(MIDDLE, async ({ scriptRelay, record, advance, scheduler }) => {
      const frames = [
        ['0s', messages(100)],
        ['500ms', messages(100, 101)],
        ['1.5s', messages(100, 201)],
      ] as const;
      const relay = scriptRelay({ sockets: [{ frames }], stored: messages(3000) });
      const worked = record(relay.watch('work'));
      const [start, attempts] = [scheduler.now(), [] as number[]];
      relay.subscribe({
        onEnvelope({ messageId }) {
          if (messageId === 'm1' && attempts.push(scheduler.now() - start) < 3) throw new Error('It failed');
          return timer(messageId === 'm150' ? 3000 : 10);
        },
      });
      await advance('1m');

      expect(worked.values.filter((line) => line !== 'work m1')).to.deep.equal(
        messages(2999, 2).map(({ messageId }) => `work ${messageId}`),
      );
      // Each retry follows its wait, of 2 s and then 4 s, and the batch that is running by then.
      expect(attempts).to.deep.equal([0, 4980, 9970]);
      expect(relay.stored()).to.deep.equal([]);
    }));
});
