import { inVirtualTime, messages, page } from 'sealstream/testing';
import { each, failing, faults, failedWork, HIGH, LOW, MIDDLE, onePull } from './mailbox-helpers.js';

const ALWAYS = Infinity;
const alwaysFails = () => Promise.reject(new Error('failed'));

describe('M: failed work', () => {
  it('[M5] pulls after half of a base that doubles from 2 s to 64 s, at the low end', () =>
    inVirtualTime(LOW, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['a'] });
      relay.subscribe({ onEnvelope: failing({ a: 7 }) });

      expectObservable(relay.watch('pull')).toBe(each('pull', 1, 3, 7, 15, 31, 63, 95));
    }));

  it('[M5] pulls after one and a half times that base, at the high end', () =>
    inVirtualTime(HIGH, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['a'] });
      relay.subscribe({ onEnvelope: failing({ a: 7 }) });

      expectObservable(relay.watch('pull')).toBe(each('pull', 3, 9, 21, 45, 93, 189, 285));
    }));

  it('[M5] does not let a further failure push the wait back', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['a 1s b'] });
      relay.subscribe({ onEnvelope: failing({ a: 1, b: 1 }) });

      expectObservable(relay.watch('pull', 'ack')).toBe([
        ['2s', 'pull'],
        ['2s', 'ack a b'],
      ]);
    }));

  it('[M5] reports and acknowledges a Relay receipt at its tenth failure', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['R'] });
      const events$ = relay.subscribe({ onReceipt: alwaysFails });

      expectObservable(relay.watch('ack')).toBe([['318s', 'ack R']]);
      expectObservable(faults(events$)).toBe([
        ...each('receipt-failed R', 0, 2, 6, 14, 30, 62, 126, 190, 254),
        ['318s', 'receipt-abandoned R'],
      ]);
    }));

  it('[M5] never gives up on a message', () =>
    inVirtualTime({ ...MIDDLE, until: '1h' }, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['a'] });
      relay.subscribe({ onEnvelope: failing({ a: 12 }) });

      expectObservable(relay.watch('ack')).toBe([['510s', 'ack a']]);
    }));

  for (const [firstFailureMs, pulls] of [
    [0, [6]],
    [1, [6, 14]],
  ] as const) {
    it(`[M6] ${firstFailureMs ? 'keeps' : 'forgets'} failed work that a pull ${5001 - firstFailureMs} ms after the failure omits`, () =>
      inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
        const relay = scriptRelay({ sockets: [`a ${998 + firstFailureMs}ms b`], pulls: page() });
        relay.subscribe({ onEnvelope: failing({ a: ALWAYS, b: ALWAYS }) });

        expectObservable(relay.watch('pull')).toBe(each('pull', 2, ...pulls));
      }));
  }

  for (const [kind, answer] of Object.entries({
    'is full': page(messages(100)),
    'reports retained work': page([], { retainedWork: true }),
    'lists it as a failed entry': page([], { failedEntries: [{ messageId: 'a', reason: 'corrupt' }] }),
  })) {
    it(`[M6] keeps failed work past a head page that ${kind}`, () =>
      inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
        const relay = scriptRelay({ sockets: ['a'], pulls: [page(), answer, page()], acks: { acknowledged: 0 } });
        relay.subscribe({ onEnvelope: failing({ a: ALWAYS }) });

        expectObservable(relay.watch('pull')).toBe(each('pull', 2, 6, 14));
      }));
  }

  it('[M6] forgets failed work that a whole chain omits, but not what any of its pages lists', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const chain = (...ids: string[]) => [page(ids, { retainedWork: true, nextCursor: 'c' }), page()];
      const relay = scriptRelay({ sockets: ['a'], pulls: [page(), ...chain('a'), ...chain(), ...chain()] });
      const events$ = relay.subscribe({ onEnvelope: failing({ a: ALWAYS }) });

      expectObservable(failedWork(events$)).toBe([
        ['0s', 0],
        ['0s', 1],
        ['14s', 0],
      ]);
    }));

  it('[M7] goes back to 2 s after a head pull that leaves no failed work', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['a 59999ms b'] });
      relay.subscribe({ onEnvelope: failing({ a: 3, b: 1 }) });

      expectObservable(relay.watch('pull')).toBe(each('pull', 2, 6, 14, 62));
    }));

  it('[M7] [M8] starts again at 2 s, with one wait, when a socket opens during the failed-work wait', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['a 19499ms #', 'a'] });
      relay.subscribe({ onEnvelope: failing({ a: 6 }) });

      expectObservable(relay.watch('pull', 'open')).toBe([
        ['0s', 'open'],
        ...each('pull', 2, 6, 14),
        ['20s', 'open'],
        ...each('pull', 22, 26),
      ]);
    }));

  it('[M8] makes that one pull even if the replay got there first', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['a 499ms #', 'a'] });
      relay.subscribe({ onEnvelope: failing({ a: 1 }) });

      expectObservable(relay.watch('socket-ack', 'pull', 'ack')).toBe([
        ['0s', 'socket-ack'],
        ['1s', 'socket-ack a'],
        ['3s', 'pull'],
      ]);
    }));

  it('[M9] pulls a full page that made no progress again only after the failed-work wait', () =>
    inVirtualTime({ ...MIDDLE, until: '20s' }, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: onePull(), pulls: page(messages(100)) });
      relay.subscribe({ onEnvelope: alwaysFails });

      expectObservable(relay.watch('pull')).toBe(each('pull', 2, 4.5, 8.5, 16.5));
    }));

  it('[M9] does not pull such a page again when no failed work remains', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: onePull(), pulls: page(messages(100)), acks: { acknowledged: 0 } });
      relay.subscribe();

      expectObservable(relay.watch('pull')).toBe(each('pull', 2));
    }));
});
