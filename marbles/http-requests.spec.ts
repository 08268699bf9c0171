import { map } from 'rxjs';
import { inVirtualTime, message } from 'sealstream/testing';
import { each, HIGH, MIDDLE, onePull } from './mailbox-helpers.js';

const TIMED_OUT = {
  code: 'RELAY_UNREACHABLE',
  retryable: true,
  message: 'Signal Protocol Relay request could not be completed',
  cause: { message: 'Signal Protocol Relay request timed out' },
};

describe('H: HTTP requests', () => {
  it('[H1] aborts a request 30 s after it starts', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ pulls: 'hung' });

      expectObservable(relay.watch('pull', 'abort')).toBe([
        ['0s', 'pull'],
        ['30s', 'abort pull'],
      ]);
      expectObservable(relay.transport.pull()).toBe('30s #', undefined, TIMED_OUT);
    }));

  it('[H1] takes an answer that comes just in time, and gives an acknowledgment the same deadline', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const { transport } = scriptRelay({ acks: ['29999ms |', 'hung'] });
      const ack$ = transport.acknowledge({ messageIds: ['a'] }).pipe(map(() => 'a'));

      expectObservable(ack$).toBe('29999ms (a|)');
      expectObservable(ack$, '1m ^').toBe('90s #', undefined, TIMED_OUT);
    }));

  it('[H1] does not wait for ever for a token', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const { transport } = scriptRelay({ getToken: () => new Promise(() => undefined) });

      expectObservable(transport.pull()).toBe('30s #', undefined, TIMED_OUT);
    }));

  it('[H2] aborts the connection lookup after 30 s', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ lookups: 'hung' });

      expectObservable(relay.watch('lookup', 'pull', 'abort')).toBe([
        ['0s', 'lookup'],
        ['30s', 'abort lookup'],
      ]);
      expectObservable(relay.transport.pull()).toBe('30s #', undefined, TIMED_OUT);
    }));

  it('[H3] uses a connection under 5 minutes old without a request', () =>
    inVirtualTime(({ scriptRelay, expectObservable, at }) => {
      const relay = scriptRelay();
      for (const time of ['0s', '4m 59999ms', '5m']) at(time, () => relay.transport.pull().subscribe());

      expectObservable(relay.watch('lookup', 'pull')).toBe([
        ['0s', 'lookup'],
        ['0s', 'pull'],
        ['4m 59999ms', 'pull'],
        ['5m', 'lookup'],
        ['5m', 'pull'],
      ]);
    }));

  it('[H3] falls back on a connection of up to 1 hour old when the lookup times out or is lost', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const { transport } = scriptRelay({ lookups: ['answered', 'hung', 'request-lost', 'request-lost'] });
      const pull$ = transport.pull().pipe(map(() => 'p'));

      expectObservable(pull$, '^').toBe('(p|)');
      expectObservable(pull$, '10m ^').toBe('10m 30s (p|)');
      expectObservable(pull$, '60m ^').toBe('60m (p|)');
      expectObservable(pull$, '60m 1ms ^').toBe('60m 1ms #', undefined, { code: 'RELAY_UNREACHABLE' });
    }));

  it('[H3] [F23] falls back when a proxy answers the lookup for a Relay that it cannot reach', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const { transport } = scriptRelay({ lookups: ['answered', { status: 502, body: '<h1>Bad Gateway</h1>' }] });
      const pull$ = transport.pull().pipe(map(() => 'p'));

      expectObservable(pull$).toBe('(p|)');
      expectObservable(pull$, '10m ^').toBe('10m (p|)');
    }));

  it('[H3] does not fall back when the Relay answers the lookup with a refusal', () =>
    inVirtualTime(({ scriptRelay, expectObservable }) => {
      const { transport } = scriptRelay({ lookups: ['answered', { body: { protocolVersion: 2 } }] });
      const pull$ = transport.pull().pipe(map(() => 'p'));

      expectObservable(pull$).toBe('(p|)');
      expectObservable(pull$, '10m ^').toBe('10m #', undefined, { code: 'UPGRADE_REQUIRED' });
    }));

  it('[H3] shares one lookup among the requests that wait for it', () =>
    inVirtualTime(({ scriptRelay, expectObservable, at }) => {
      const relay = scriptRelay({ lookups: '5s |' });
      for (const time of ['0s', '1s']) at(time, () => relay.transport.pull().subscribe());

      expectObservable(relay.watch('lookup', 'pull')).toBe([['0s', 'lookup'], ...each('pull', 5, 5)]);
    }));

  it('[H6] waits out Retry-After before it repeats a pull', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const relay = scriptRelay({ sockets: onePull(), pulls: [{ status: 429, retryAfter: 20 }] });
      relay.subscribe();

      expectObservable(relay.watch('pull')).toBe(each('pull', 2, 22));
    }));

  it('[H6] takes the longer of Retry-After and the lost-ack wait', () =>
    inVirtualTime(MIDDLE, ({ scriptRelay, expectObservable }) => {
      const acks = [
        { status: 503, retryAfter: 20 },
        { status: 503, retryAfter: 1 },
      ];
      const relay = scriptRelay({ sockets: onePull(), stored: [message('a')], acks });
      relay.subscribe();

      expectObservable(relay.watch('pull')).toBe(each('pull', 2, 22, 26));
    }));

  it('[H6] waits out a Retry-After date before it reconnects, but no more than an hour', () =>
    inVirtualTime(HIGH, ({ scriptRelay, expectObservable, wallNow }) => {
      const soon = { status: 429, retryAfter: new Date(wallNow() + 2000).toUTCString() };
      const late = { status: 429, retryAfter: 86_400 };
      const [first, second] = [scriptRelay({ lookups: [soon] }), scriptRelay({ lookups: [late] })];
      first.subscribe();
      second.subscribe();

      expectObservable(first.watch('connect')).toBe([['2s', 'connect']]);
      expectObservable(second.watch('connect')).toBe([['1h', 'connect']]);
    }));
});
