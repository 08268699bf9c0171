import { inVirtualTime, message } from 'sealstream/testing';
import { each, HIGH, LOW, MIDDLE, states, times } from './mailbox-helpers.js';

describe('C: the socket', () => {
  it('[C1] reconnects after at most 1, 2, 4, 8, 16 and then 30 s', () =>
    inVirtualTime(HIGH, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: times(7, 'refused') });
      relay.subscribe();

      expectObservable(relay.watch('connect')).toBe(each('connect', 0, 1, 3, 7, 15, 31, 61, 91));
    }));

  it('[C1] reconnects at once at the low end of every wait', () =>
    inVirtualTime(LOW, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: times(7, '1s #') });
      relay.subscribe();

      expectObservable(relay.watch('connect')).toBe(each('connect', 0, 1, 2, 3, 4, 5, 6, 7));
    }));

  it('[C2] climbs to 30 s over connections too short for a ping', () =>
    inVirtualTime(HIGH, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: times(6, '29s |') });
      relay.subscribe();

      expectObservable(relay.watch('connect')).toBe(each('connect', 0, 30, 61, 94, 131, 176, 235));
    }));

  it('[C2] goes back to 1 s after an answered ping, but not after a pong that nobody asked for', () =>
    inVirtualTime(HIGH, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['#', '#', 'p 999ms #', '31s #'], values: { p: { raw: 'pong' } } });
      relay.subscribe();

      expectObservable(relay.watch('connect')).toBe(each('connect', 0, 1, 3, 8, 40));
    }));

  it('[C3] pings every 30 s, and drops a socket whose ping is unanswered at the next tick', () =>
    inVirtualTime({ ...HIGH, until: '125s' }, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: [{ pongs: 2 }] });

      expectObservable(relay.watch('ping', 'drop')).toBe([...each('ping', 30, 60, 90), ['120s', 'drop']]);
      expectObservable(states(relay.subscribe())).toBe([
        ['0s', 'connecting'],
        ['0s', 'connected'],
        ['120s', 'reconnecting: silent'],
        ['121s', 'connected'],
      ]);
    }));

  it('[C3] drops a socket that has not opened in 10 s', () =>
    inVirtualTime(HIGH, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['hung', { opens: '9999ms' }] });

      expectObservable(relay.watch('drop')).toBe([['10s', 'drop']]);
      expectObservable(states(relay.subscribe())).toBe([
        ['0s', 'connecting'],
        ['10s', 'reconnecting: handshake'],
        ['20999ms', 'connected'],
      ]);
    }));

  it('[C3] ignores the late events of a socket that it dropped', () =>
    inVirtualTime(HIGH, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: [{ pongs: 0, frames: '70s a 10s x' }], values: { x: { close: 4409 } } });

      expectObservable(relay.watch('work')).toBe('');
      expectObservable(states(relay.subscribe())).toBe([
        ['0s', 'connecting'],
        ['0s', 'connected'],
        ['60s', 'reconnecting: silent'],
        ['61s', 'connected'],
      ]);
    }));

  for (const [end, options, seconds] of [
    ['1 s', LOW, [2, 3, 4]],
    ['3 s', HIGH, [4, 7, 10]],
  ] as const) {
    it(`[C4] pulls every ${end} while the socket is down, so that mail flows without one`, () =>
      inVirtualTime({ ...options, until: seconds[2] * 1000 }, ({ scriptRelay, expectObservable }) => {
        const relay = scriptRelay({ sockets: { opens: '1s', refused: true }, stored: [message('a')] });
        relay.subscribe();

        expectObservable(relay.watch('pull')).toBe(each('pull', ...seconds));
        expectObservable(relay.watch('ack')).toBe(each('ack a', seconds[0]));
      }));
  }

  it('[C4] counts each wait from the end of the pull before, and cancels it when a socket opens', () =>
    inVirtualTime(HIGH, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: ['refused', { opens: '9s' }], pulls: '2s |' });
      relay.subscribe();

      expectObservable(relay.watch('pull', 'open')).toBe([...each('pull', 3, 8), ['10s', 'open']]);
    }));

  it('[C4] follows the schedule of failed pulls until one succeeds', () =>
    inVirtualTime({ ...HIGH, until: '21s' }, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: 'refused', pulls: times(4, 'request-lost') });
      relay.subscribe();

      expectObservable(relay.watch('pull')).toBe(each('pull', 3, 4, 6, 10, 18, 21));
    }));

  it('[C5] ignores a frame of an unknown type, and an unknown field', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const u = { raw: '{"type":"news"}' };
      const a = { raw: JSON.stringify({ type: 'durable-message', more: 1, message: { ...message('a'), more: 2 } }) };
      const relay = scriptRelay({ sockets: ['1s (ua)'], values: { u, a } });
      relay.subscribe();

      expectObservable(relay.watch('socket-ack', 'drop')).toBe([['1s', 'socket-ack a']]);
    }));

  for (const [kind, raw] of Object.entries({
    'text that is not JSON': 'hello',
    'JSON without a string type': '{"type":7}',
    'a known type with a field missing': '{"type":"durable-message"}',
    'a known type with an ill-typed field': '{"type":"delivery-receipt","receipts":{}}',
    'a binary frame': new Uint8Array(1),
  })) {
    it(`[C6] closes the socket on ${kind}, and keeps the frames before it`, () =>
      inVirtualTime(HIGH, ({ scriptRelay, expectObservable }) => {
        const relay = scriptRelay({ sockets: ['1s (axb)'], values: { x: { raw } } });

        expectObservable(relay.watch('work', 'drop')).toBe([
          ['1s', 'work a'],
          ['1s', 'drop'],
        ]);
        expectObservable(states(relay.subscribe())).toBe([
          ['0s', 'connecting'],
          ['0s', 'connected'],
          ['1s', 'reconnecting: frame'],
          ['2s', 'connected'],
        ]);
      }));
  }

  it('[C7] makes no pull on a clean start, even after a slow handshake', () =>
    inVirtualTime(LOW, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: [{ opens: '5s', frames: '(ab)' }] });
      relay.subscribe();

      expectObservable(relay.watch('pull', 'socket-ack')).toBe([['5s', 'socket-ack a b']]);
    }));

  for (const [reason, close] of Object.entries({ revoked: 4403, replaced: 4409, 'upgrade-required': 4426 })) {
    it(`[C7] stops for good when it is ${reason}`, () =>
      inVirtualTime(({ scriptRelay, expectObservable }) => {
        const relay = scriptRelay({ sockets: ['1s x'], values: { x: { close } } });
        const values = { a: 'connecting', b: 'connected', s: `stopped: ${reason}` };

        expectObservable(relay.watch('connect', 'pull')).toBe([['0s', 'connect']]);
        expectObservable(states(relay.subscribe())).toBe('(ab) 996ms (s|)', values);
      }));
  }

  it('[C7] stops when the lookup names another protocol version', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ lookups: { body: { protocolVersion: 2 } } });

      expectObservable(states(relay.subscribe())).toBe('(as|)', { a: 'connecting', s: 'stopped: upgrade-required' });
    }));

  it('[C7] stops when a pull finds the device revoked', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({
        sockets: ['refused', 'refused', 'hung'],
        pulls: { status: 403, code: 'DEVICE_REVOKED' },
      });
      const values = { a: 'connecting', r: 'reconnecting: closed', s: 'stopped: revoked' };

      expectObservable(states(relay.subscribe())).toBe('(ar) 496ms r 1499ms (s|)', values);
    }));

  it('[C8] changes no wait when the wall clock jumps', () =>
    inVirtualTime(HIGH, ({ scriptRelay, expectObservable, at, jumpWallClock }) => {
      const relay = scriptRelay({ sockets: times(4, 'refused') });
      relay.subscribe();
      at('2s', () => jumpWallClock('365d'));
      at('5s', () => jumpWallClock('-730d'));
      at('20s', () => jumpWallClock('-1h'));

      expectObservable(relay.watch('connect')).toBe(each('connect', 0, 1, 3, 7, 15));
    }));

  it('[C8] replaces the socket at the first tick after a suspend, if that is more than 10 s late', () =>
    inVirtualTime(HIGH, ({ scriptRelay, expectObservable, at, suspend }) => {
      const relay = scriptRelay();
      at('20s', () => suspend('20s'));
      at('60s', () => suspend('20001ms'));

      expectObservable(states(relay.subscribe())).toBe([
        ['0s', 'connecting'],
        ['0s', 'connected'],
        ['80001ms', 'reconnecting: suspended'],
        ['81001ms', 'connected'],
      ]);
    }));

  it('[C8] notices at its next send a suspend that stopped the monotonic clock', () =>
    inVirtualTime(HIGH, ({ scriptRelay, expectObservable, jumpWallClock }) => {
      const relay = scriptRelay({ sockets: ['5s a'] });
      relay.subscribe({ onEnvelope: () => jumpWallClock('1h') });

      expectObservable(relay.watch('connect', 'drop', 'ack', 'socket-ack')).toBe([
        ['0s', 'connect'],
        ['5s', 'drop'],
        ['5s', 'ack a'],
        ['6s', 'connect'],
      ]);
    }));
});
